// Script include "Stackyard", in the global scope. It is ES5, which every instance runs.
//
// Properties:
//   stackyard.url, stackyard.token   where Stackyard is, and the token to call it with
//   stackyard.mid_server             a MID Server's name, if Stackyard is in a private network
//   stackyard.item.<sys_id>          what a catalog item's tickets ask for, as JSON
//
// Each call returns Stackyard's answer with ok: true; or ok: false with status and message.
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
            opened_by_groups: this._groups(ticket.getValue('opened_by')),
            action: route.action,
            workspace: route.workspace,
            item: route.item,
            version: route.version,
            operation: route.operation,
            variables: {},
            dependencies: {},
            labels: {}
        };
        if (route.after_approval) {
            body.approved_by = this.approver(ticket);
        }
        var variables = ticket.variables.getElements();
        for (var i = 0; i < variables.length; i++) {
            this._addVariable(body, route, variables[i]);
        }
        this._addRows(body, ticket);
        return this._retry('/v1/servicenow/tickets', body);
    },

    // decide approves or rejects the plan with this digest, in a user's name.
    decide: function (ticket, decision, digest, userName, comment) {
        var body = { decision: decision, plan_digest: digest, approver: String(userName), comment: comment };
        return this._retry('/v1/servicenow/tickets/' + ticket.getUniqueValue() + '/decision', body);
    },

    // approver returns the last person who has approved the ticket, or else its request. An approval by a rule has none.
    approver: function (ticket) {
        return this._approverOf(ticket.getUniqueValue()) || this._approverOf(ticket.getValue('request'));
    },

    // plain keeps text from being read as markup in a journal or a message.
    plain: function (text) {
        return String(text).replace(/\[(?=\s*\/?\s*code)/gi, '(').replace(/</g, '\u2039').replace(/@\[/g, '@ [').replace(/\$\{/g, '$ {');
    },

    // call makes one try: a GET, or with a body a POST.
    call: function (path, body) {
        var status = 0;
        try {
            var response = this._send(path, body);
            status = Number(response.getStatusCode());
            var answer = JSON.parse(response.getBody());
            if (status >= 200 && status < 300 && (answer.sys_id || answer.subject)) {
                answer.ok = true;
                return answer;
            }
            if (answer.code) {
                return { ok: false, status: status, retry: status === 429 || status >= 500, message: answer.detail };
            }
        } catch (unanswered) {
            gs.warn('Stackyard: no answer to ' + path);
        }
        return { ok: false, status: status, retry: true, message: 'Stackyard could not be reached (status ' + status + ').' };
    },

    // Only variables with one of Stackyard's prefixes are sent, so a form can have others.
    _addVariable: function (body, route, variable) {
        var MASKED = '25', REFERENCE = '8';
        var type = String(variable.getQuestion().getType());
        var name = String(variable.getQuestion().getName());
        var value = type === MASKED ? variable.getDecryptedValue() : variable.toString();
        value = value === null || value === undefined ? '' : String(value);
        if (/^(sensitive_)?tf_(var|env)_/.test(name)) {
            body.variables[type === MASKED ? name.replace(/^tf_/, 'sensitive_tf_') : name] = value;
            return;
        }
        if (type === REFERENCE) {
            value = this._field('cmdb_ci', value, 'correlation_id');
        }
        if (/^stackyard_dependency_/.test(name)) {
            body.dependencies[name.substring('stackyard_dependency_'.length)] = value;
        } else if (/^stackyard_label_/.test(name)) {
            body.labels[(route.labels || {})[name] || name.substring('stackyard_label_'.length)] = value;
        } else if (/^stackyard_(stack|extend_by|name|lifetime)$/.test(name)) {
            body[name.substring('stackyard_'.length)] = value;
        }
    },

    // A multi-row set is read by its name.
    _addRows: function (body, ticket) {
        var link = this._find('io_set_item', 'sc_cat_item=' + ticket.getValue('cat_item'));
        while (link.next()) {
            var name = this._field('item_option_new_set', link.getValue('variable_set'), 'internal_name');
            if (/^tf_var_/.test(name) && ticket.variables[name]) {
                body.variables[name] = String(ticket.variables[name]).replace(/^\[\s*\]$/, ''); // no rows: not given
            }
        }
    },

    _find: function (table, query) {
        var record = new GlideRecord(table);
        record.addEncodedQuery(query);
        record.query();
        return record;
    },

    // _field falls back on the sys_id, so that two records never look like one.
    _field: function (table, sysID, name) {
        var record = new GlideRecord(table);
        return sysID ? String(record.get('sys_id', sysID) && record.getValue(name) || sysID) : '';
    },

    _userName: function (sysID) {
        return this._field('sys_user', sysID, 'user_name');
    },

    _groups: function (userID) {
        var names = [];
        var member = userID && this._find('sys_user_grmember', 'user=' + userID);
        while (member && member.next()) {
            names.push(this._field('sys_user_group', member.getValue('group'), 'name'));
        }
        return names;
    },

    _approverOf: function (sysID) {
        var approval = sysID && this._find('sysapproval_approver', 'sysapproval=' + sysID + '^state=approved^ORDERBYDESCsys_updated_on');
        return approval && approval.next() ? this._userName(approval.getValue('approver')) : '';
    },

    // A script's REST call does not retry by itself. Both routes are safe to repeat.
    _retry: function (path, body) {
        var answer = this.call(path, body);
        for (var wait = 2000; answer.retry && wait <= 8000; wait *= 2) {
            gs.sleep(wait);
            answer = this.call(path, body);
        }
        return answer;
    },

    _send: function (path, body) {
        var request = new sn_ws.RESTMessageV2();
        request.setHttpMethod(body ? 'post' : 'get');
        request.setEndpoint(gs.getProperty('stackyard.url') + path);
        request.setRequestHeader('Authorization', 'Bearer ' + gs.getProperty('stackyard.token'));
        request.setHttpTimeout(20000);
        if (body) {
            request.setRequestHeader('Content-Type', 'application/json');
            request.setRequestBody(JSON.stringify(body)); // setStringParameter would XML-escape the values
        }
        var midServer = gs.getProperty('stackyard.mid_server', '');
        if (!midServer) {
            return request.execute();
        }
        request.setMIDServer(midServer);
        var response = request.executeAsync();
        response.waitForResponse(30);
        return response;
    },

    type: 'Stackyard'
};
