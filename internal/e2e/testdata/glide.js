// As much of ServiceNow's server-side API as the shipped scripts use. The test gives find, put, post, session and sysID.

var Class = { create: () => function () { this.initialize(); } };

var gs = {
    getProperty: (name, fallback) => find('sys_properties', 'name=' + name)[0]?.value ?? fallback ?? null,
    getUserName: () => session.User,
    hasRole: role => role === 'stackyard_approver' && session.Approver,
    addErrorMessage: text => session.Errors.push(text),
    sleep() {},
    warn() {},
};

function GlideRecord(table) {
    let terms = [], found = [], record;
    this.addQuery = (field, value) => terms.push(field + '=' + value);
    this.orderByDesc = () => {};
    this.query = () => { found = Array.from(find(table, terms.join('^'))); };
    this.next = () => !!(record = found.shift());
    this.get = id => !!(record = find(table, 'sys_id=' + id)[0]);
    this.getValue = field => record[field] || null;
}

var sn_ws = {
    RESTMessageV2: function () {
        let url, body, headers = {};
        this.setHttpMethod = this.setHttpTimeout = () => {};
        this.setEndpoint = value => { url = value; };
        this.setRequestBody = value => { body = value; };
        this.setRequestHeader = (name, value) => { headers[name] = value; };
        this.execute = () => {
            const response = post(url, headers, body);
            return { getStatusCode: () => response.status, getBody: () => response.body };
        };
    },
};

var current = (function () {
    const ticket = find('sc_req_item', 'sys_id=' + sysID)[0], changes = {};
    const answer = name => find('sc_item_option', 'request_item=' + sysID + '^name=' + name)[0]?.value;
    const variable = q => ({
        isMultiRow: () => false,
        getQuestion: () => ({ getName: () => q.name, getType: () => Number(q.type) }),
        getDecryptedValue: () => answer(q.name) ?? null,
        toString: () => q.type === '25' ? 'encrypted' : answer(q.name) ?? '',
    });
    const rows = link => {
        const name = find('item_option_new_set', 'sys_id=' + link.variable_set)[0].internal_name;
        return { isMultiRow: () => true, getName: () => name, toString: () => answer(name) ?? '[]' };
    };
    return {
        getUniqueValue: () => sysID,
        getValue: field => ticket[field] || null,
        setValue(field, value) { changes[field] = value; },
        set comments(text) { changes.comments = text; },
        set work_notes(text) { changes.work_notes = text; },
        get work_notes() {
            return { changes: () => session.Note !== '', toString: () => session.Note, getJournalEntry: () => (ticket.work_notes || '').split('\n\n')[0] };
        },
        update: () => put('sc_req_item', sysID, changes),
        setAbortAction(abort) { session.Aborted = abort; },
        variables: {
            getElements: withRows => [
                ...Array.from(find('item_option_new', 'active=true^cat_item=' + ticket.cat_item), variable),
                ...Array.from(withRows ? find('io_set_item', 'sc_cat_item=' + ticket.cat_item) : [], rows),
            ],
        },
    };
})();
