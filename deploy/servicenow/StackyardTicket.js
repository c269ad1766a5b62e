// Script include "StackyardTicket", in the global scope: when a request item is sent, and how it is closed.
var StackyardTicket = Class.create();
StackyardTicket.OPEN = '1';
StackyardTicket.STAGES = { 3: 'complete', 4: 'closed_incomplete', 7: 'Request Cancelled' }; // by closed state
StackyardTicket.prototype = {
    initialize: function (ticket) {
        this.ticket = ticket;
        this.stackyard = new Stackyard();
        this.route = this.stackyard.route(ticket);
    },

    // isDue reports whether the ticket is Stackyard's, is open, and waits for no approval.
    isDue: function (hasWaited) {
        if (!this.route || this.ticket.getValue('state') !== StackyardTicket.OPEN) {
            return false;
        }
        var request = this._request();
        if (this._isHeld(this.ticket) || request && this._isHeld(request)) {
            return false;
        }
        if (this._hasFlow() && this.ticket.getValue('approval') !== 'approved') { // the flow may yet ask for an approval
            return !this.route.after_approval && !!hasWaited;
        }
        return !this.route.after_approval || this.stackyard.approver(this.ticket) !== '';
    },

    // send returns false if Stackyard is out of reach. Once it has the ticket, Stackyard writes to it.
    send: function () {
        var CLOSED_INCOMPLETE = '4';
        var answer = Number(this.ticket.getValue('quantity')) > 1 ?
            { message: 'A ticket orders one stack, so its quantity must be 1.' } :
            this.stackyard.submit(this.ticket);
        if (answer.ok) {
            return true;
        }
        if (answer.retry || answer.status === 401) {
            this._noteDelay(answer.message);
            return false;
        }
        this.ticket.comments = 'Stackyard refused the request: ' + this.stackyard.plain(answer.message);
        this.ticket.setValue('state', CLOSED_INCOMPLETE);
        this.ticket.update();
        return true;
    },

    // isDone reports whether the ticket is Stackyard's and is closed, and its stage does not say so yet.
    isDone: function () {
        var stage = this._lastStage();
        return !!this.route && !!stage && this.ticket.getValue('stage') !== stage;
    },

    // close sets the stage, which only a script can, and closes the request with its last item.
    close: function () {
        this.ticket.setValue('stage', this._lastStage());
        this.ticket.update();
        var request = this._request(); // which the instance's own rules may just have closed
        if (!request || !this._isTrue(request, 'active')) {
            return;
        }
        var isComplete = true;
        var item = new GlideRecord('sc_req_item');
        item.addEncodedQuery('request=' + request.getUniqueValue());
        item.query();
        while (item.next()) {
            if (this._isTrue(item, 'active')) {
                return;
            }
            isComplete = isComplete && item.getValue('state') === '3';
        }
        var outcome = isComplete ? 'closed_complete' : 'closed_incomplete';
        request.setValue('request_state', outcome);
        request.setValue('stage', outcome);
        request.setValue('state', isComplete ? '3' : '4');
        request.update();
    },

    // A closed state of the instance's own counts as incomplete.
    _lastStage: function () {
        return StackyardTicket.STAGES[this.ticket.getValue('state')] || (this._isTrue(this.ticket, 'active') ? '' : 'closed_incomplete');
    },

    _isTrue: function (record, field) {
        return /^(1|true)$/.test(record.getValue(field));
    },

    _isHeld: function (task) {
        return /^(requested|rejected)$/.test(task.getValue('approval'));
    },

    _hasFlow: function () {
        var item = new GlideRecord('sc_cat_item');
        return item.get('sys_id', this.ticket.getValue('cat_item')) && !!(item.getValue('flow_designer_flow') || item.getValue('workflow'));
    },

    _request: function () {
        var request = new GlideRecord('sc_request');
        var id = this.ticket.getValue('request');
        return id && request.get('sys_id', id) ? request : null;
    },

    // The note is written once, or it would set the rule off for ever.
    _noteDelay: function (why) {
        var notice = 'Stackyard has not taken this ticket yet. It is sent again every five minutes.';
        if (String(this.ticket.work_notes.getJournalEntry(-1)).indexOf(notice) < 0) {
            this.ticket.work_notes = notice + '\n' + this.stackyard.plain(why);
            this.ticket.update();
        }
    },

    type: 'StackyardTicket'
};
