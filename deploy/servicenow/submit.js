// Business rule "Stackyard: submit", on sc_req_item: async, on insert and update.
// It sends an open ticket of a Stackyard catalog item. From then on, Stackyard writes to the ticket.
(function (current) {
    var OPEN = '1', CLOSED_INCOMPLETE = '4';
    var stackyard = new Stackyard();
    var route = stackyard.route(current);
    if (!route || current.getValue('state') !== OPEN || (route.after_approval && current.getValue('approval') !== 'approved')) {
        return;
    }
    var answer = stackyard.submit(current);
    if (answer.ok) {
        return;
    }
    if (answer.retry || answer.status === 401) {
        // The ticket is not at fault, so it stays open. The note is written once, or it would set this rule off for ever.
        var notice = 'Stackyard has not taken this ticket yet. Update the ticket to send it again.';
        if (String(current.work_notes.getJournalEntry(1)).indexOf(notice) < 0) {
            current.work_notes = notice + '\n' + stackyard.plain(answer.message);
            current.update();
        }
        return;
    }
    current.comments = 'Stackyard refused the request: ' + stackyard.plain(answer.message);
    current.setValue('state', CLOSED_INCOMPLETE);
    current.update();
})(current);
