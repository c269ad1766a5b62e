# How the Go client differs from openapi.yaml. A first parameter or a first body would change a method's signature,
# and so break the programs that call it.
overlay: 1.0.0
info: { title: Stackyard's Go client, version: "1" }
actions:
  - target: $.paths['/v1/runs/{id}/reject'].post
    update: { operationId: rejectRunWithReason }
  - target: $.paths['/v1/workspaces/{workspace}'].patch.parameters[?(@.name == 'If-Match')]
    remove: true
