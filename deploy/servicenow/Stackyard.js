// Script include "Stackyard", in the global scope. It is ES5, which every instance runs.
//
// Properties:
//   stackyard.url, stackyard.token   where Stackyard is, and the token to call it with
//   stackyard.mid_server             a MID Server's name, if Stackyard is in a private network
//   stackyard.item.<sys_id>          what a catalog item's tickets ask for, as JSON
//
// Each call returns Stackyard's flat answer with ok: true; or ok: false with status and message.
var Stackyard = Class.create();
Stackyard.prototype = {
    initialize: function () {},

    // route returns what a request item asks for, or null if it is not for Stackyard.
    route: function (ticket) {
        return JSON.parse(gs.getProperty('stackyard.item.' + ticket.getValue('cat_item'), '') || 'null');
    },

    // submit sends a request item. Sending it again makes nothing new. A flow can give a route of its own.
    submit: function (ticket, route) {
        route = route || this.route(ticket);
        var body = {
            sys_id: String(ticket.getUniqueValue()),
            number: String(ticket.getValue('number')),
            requested_for: this._userName(ticket.getValue('requested_for')),
            opened_by: this._userName(ticket.getValue('opened_by')),
            action: route.action,
            workspace: route.workspace,
            item: route.item,
            version: route.version,
            operation: route.operation,
            variables: {}
        };
        if (route.after_approval) {
            body.approved_by = this._approver(ticket);
        }
        var variables = ticket.variables.getElements(true);
        for (var i = 0; i < variables.length; i++) {
            this._addVariable(body, variables[i]);
        }
        return this._post('', body);
    },

    // decide approves or rejects the plan with this digest, in a user's name.
    decide: function (ticket, decision, digest, userName) {
        return this._post('/' + ticket.getUniqueValue() + '/decision', { decision: decision, plan_digest: digest, approver: String(userName) });
    },

    // plain keeps text from being read as markup in a journal or a message.
    plain: function (text) {
        return String(text).replace(/\[(?=\s*\/?\s*code)/gi, '(').replace(/</g, '\u2039').replace(/@\[/g, '@ [').replace(/\$\{/g, '$ {');
    },

    // Only variables with one of Stackyard's prefixes are sent, so a form can have others.
    _addVariable: function (body, variable) {
        var masked = !variable.isMultiRow() && String(variable.getQuestion().getType()) === '25';
        var name = String(variable.isMultiRow() ? variable.getName() : variable.getQuestion().getName());
        var value = masked ? variable.getDecryptedValue() : variable.toString();
        value = value === null || value === undefined ? '' : String(value);
        if (variable.isMultiRow() && value === '[]') {
            value = ''; // no rows: not given
        }
        if (/^(sensitive_)?tf_(var|env)_/.test(name)) {
            body.variables[masked ? name.replace(/^tf_/, 'sensitive_tf_') : name] = value;
        } else if (/^stackyard_dependency_/.test(name)) {
            body.dependencies = body.dependencies || {};
            body.dependencies[name.substring('stackyard_dependency_'.length)] = value;
        } else if (/^stackyard_(stack|extend_by|name|lifetime)$/.test(name)) {
            body[name.substring('stackyard_'.length)] = value;
        }
    },

    _userName: function (sysID) {
        var user = new GlideRecord('sys_user');
        return sysID ? String(user.get(sysID) && user.getValue('user_name') || sysID) : ''; // two people must never look like one
    },

    // An approval that no person gave, as by a rule, is not asserted.
    _approver: function (ticket) {
        var approval = new GlideRecord('sysapproval_approver');
        approval.addQuery('sysapproval', ticket.getUniqueValue());
        approval.addQuery('state', 'approved');
        approval.orderByDesc('sys_updated_on');
        approval.query();
        return approval.next() ? this._userName(approval.getValue('approver')) : '';
    },

    // A script's REST call does not retry by itself. Both routes are safe to repeat.
    _post: function (path, body) {
        var answer = this._try(path, body);
        for (var wait = 2000; answer.retry && wait <= 8000; wait *= 2) {
            gs.sleep(wait);
            answer = this._try(path, body);
        }
        return answer;
    },

    _try: function (path, body) {
        var status = 0;
        try {
            var request = new sn_ws.RESTMessageV2();
            request.setHttpMethod('post');
            request.setEndpoint(gs.getProperty('stackyard.url') + '/v1/servicenow/tickets' + path);
            request.setRequestHeader('Authorization', 'Bearer ' + gs.getProperty('stackyard.token'));
            request.setRequestHeader('Content-Type', 'application/json');
            request.setRequestBody(JSON.stringify(body)); // setStringParameter would XML-escape the values
            request.setHttpTimeout(20000);
            if (gs.getProperty('stackyard.mid_server', '')) {
                request.setMIDServer(gs.getProperty('stackyard.mid_server'));
            }
            var response = request.execute();
            status = Number(response.getStatusCode());
            var answer = JSON.parse(response.getBody());
            if (status >= 200 && status < 300 && answer.sys_id) {
                answer.ok = true;
                return answer;
            }
            if (answer.code) {
                return { ok: false, status: status, retry: status === 429 || status >= 500, message: answer.detail };
            }
        } catch (unanswered) {
            gs.warn('Stackyard: no answer to ' + (path || 'a ticket'));
        }
        return { ok: false, status: status, retry: true, message: 'Stackyard could not be reached (status ' + status + ').' };
    },

    type: 'Stackyard'
};
