// Scheduled job "Stackyard: send what is left", every five minutes.
// It sends the tickets that Stackyard has not taken, and closes the requests of those that are finished.
(function () {
    var isReachable = true;
    var form = new GlideRecord('sys_properties');
    form.addEncodedQuery('nameSTARTSWITHstackyard.item.');
    form.query();
    while (form.next()) {
        var record = new GlideRecord('sc_req_item');
        record.addEncodedQuery('cat_item=' + form.getValue('name').substring('stackyard.item.'.length));
        record.addEncodedQuery('stageNOT INcomplete,closed_incomplete,Request Cancelled^ORDERBYnumber');
        record.query();
        while (record.next()) {
            var ticket = new StackyardTicket(record);
            if (ticket.isDone()) {
                ticket.close();
            } else if (isReachable && ticket.isDue(true)) {
                isReachable = ticket.send();
            }
        }
    }
})();
