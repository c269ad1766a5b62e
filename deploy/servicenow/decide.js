// Business rule "Stackyard: decide", on sc_req_item: before, on update.
// Condition: current.work_notes.changes()
// It passes on a work note that is "stackyard approve DIGEST" or "stackyard reject DIGEST". More words on that line are the comment or the reason.
(function (current) {
    var words = /^\s*stackyard (approve|reject) ([0-9a-f]{64})(?: +(.*))?\s*$/.exec(String(current.work_notes));
    if (!words) {
        return;
    }
    var stackyard = new Stackyard();
    var answer = gs.hasRole('stackyard_approver') ?
        stackyard.decide(current, words[1], words[2], gs.getUserName(), words[3]) :
        { message: 'That needs the role stackyard_approver.' };
    if (!answer.ok) {
        gs.addErrorMessage(stackyard.plain(answer.message));
        current.setAbortAction(true); // so that the ticket shows no decision that was not taken
    }
})(current);
