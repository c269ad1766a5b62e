// As much of ServiceNow's server-side API as the shipped scripts use. The test gives find, put, send, viaMID, session, table and sysID.

var Class = { create: () => function (...args) { this.initialize(...args); } };

var gs = {
    getProperty: (name, fallback) => find('sys_properties', 'name=' + name)[0]?.value ?? fallback ?? null,
    getUserName: () => session.User,
    hasRole: role => role === 'stackyard_approver' && session.Approver,
    addErrorMessage: text => session.Errors.push(text),
    sleep() {},
    warn() {},
};

function GlideRecord(table) {
    let terms = [], found = [], record, changes = {};
    this.addQuery = (field, value) => terms.push(field + '=' + value);
    this.addEncodedQuery = query => terms.push(query);
    this.orderByDesc = () => {};
    this.query = () => { found = Array.from(find(table, terms.join('^'))); };
    this.next = () => !!(record = found.shift());
    this.get = (...key) => !!(record = find(table, 'sys_id=' + key.pop())[0]);
    this.getUniqueValue = () => record.sys_id;
    this.getValue = field => record[field] === 'true' ? '1' : record[field] || null;
    this.setValue = (field, value) => { changes[field] = value; };
    this.setAbortAction = abort => { session.Aborted = abort; };
    this.update = () => {
        put(table, record.sys_id, changes);
        changes = {};
    };
    Object.defineProperties(this, {
        category: { get: () => record.category },
        variables: { get: () => variablesOf(record) },
        comments: { set: text => { changes.comments = text; } },
        work_notes: {
            set: text => { changes.work_notes = text; },
            get: () => ({
                changes: () => session.Note !== '',
                toString: () => session.Note,
                getJournalEntry: count => count < 0 ? record.work_notes : record.work_notes.split('\n\n')[0],
            }),
        },
    });
}

// A multi-row set is a property by its name. The variables of a single-row set are among the others.
function variablesOf(ticket) {
    const answer = name => find('sc_item_option', 'request_item=' + ticket.sys_id + '^name=' + name)[0]?.value;
    const variable = q => ({
        isMultiRow: () => false,
        getQuestion: () => ({ getName: () => q.name, getType: () => Number(q.type) }),
        getDecryptedValue: () => answer(q.name) ?? null,
        toString: () => q.type === '25' ? 'encrypted' : answer(q.name) ?? '',
    });
    const questions = Array.from(find('item_option_new', 'active=true^cat_item=' + ticket.cat_item));
    const variables = { getElements: () => questions.map(variable) };
    for (const link of Array.from(find('io_set_item', 'sc_cat_item=' + ticket.cat_item))) {
        const set = find('item_option_new_set', 'sys_id=' + link.variable_set)[0];
        if (set.type === 'one_to_many') {
            variables[set.internal_name] = { toString: () => answer(set.internal_name) ?? '[]' };
        } else {
            questions.push(...Array.from(find('item_option_new', 'active=true^variable_set=' + set.sys_id)));
        }
    }
    return variables;
}

var sn_ws = {
    RESTMessageV2: function () {
        let method, url, midServer, body = '', headers = {};
        this.setHttpTimeout = () => {};
        this.setHttpMethod = value => { method = value.toUpperCase(); };
        this.setEndpoint = value => { url = value; };
        this.setMIDServer = value => { midServer = value; };
        this.setRequestBody = value => { body = value; };
        this.setRequestHeader = (name, value) => { headers[name] = value; };
        this.execute = () => {
            if (midServer) {
                throw new Error('only executeAsync is documented for a MID Server');
            }
            const response = send(method, url, headers, body);
            return { getStatusCode: () => response.status, getBody: () => response.body };
        };
        this.executeAsync = () => {
            let response;
            viaMID();
            return {
                waitForResponse() { response = send(method, url, headers, body); },
                getStatusCode: () => response.status,
                getBody: () => response.body,
            };
        };
    },
};

var current = new GlideRecord(table);
current.get(sysID);
