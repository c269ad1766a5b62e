// Business rule "Stackyard: submit", on sc_req_item: async_always, on insert and update.
// Condition: new StackyardTicket(current).isDue()
(function (current) {
    var ticket = new StackyardTicket(current);
    if (ticket.isDue()) { // it may have changed while the job waited
        ticket.send();
    }
})(current);
