// Business rule "Stackyard: close", on sc_req_item: async_always, on update.
// Condition: new StackyardTicket(current).isDone()
(function (current) {
    var ticket = new StackyardTicket(current);
    if (ticket.isDone()) { // it may have changed while the job waited
        ticket.close();
    }
})(current);
