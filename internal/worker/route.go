package worker

import (
	"context"

	"github.com/stackyard/stackyard/internal/engine"
)

// routeOf returns what leads an init to a tenant's sources.
func (w *Worker) routeOf(tenantID string) func(context.Context) (engine.Route, error) {
	return func(ctx context.Context) (engine.Route, error) {
		client, err := w.Sources.Client(context.WithoutCancel(ctx), tenantID)
		if err != nil {
			return engine.Route{}, err
		}
		gateway, err := client.OpenGateway(context.WithoutCancel(ctx))
		if err != nil {
			return engine.Route{}, err
		}
		route, err := gateway.Route(ctx)
		if err != nil {
			gateway.Close()
		}
		return route, err
	}
}
