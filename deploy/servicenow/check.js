// Business rule "Stackyard: check", on cmdb_ci: async_always, on insert and update.
// Condition: current.category == 'Stackyard check'
// `stackyard servicenow check` asks with a record of that category. This calls Stackyard as a ticket would, and writes the answer there.
(function (current) {
    if (current.getValue('comments') !== 'asked') {
        return;
    }
    current.setValue('comments', JSON.stringify(new Stackyard().call('/v1/me')));
    current.update();
})(current);
