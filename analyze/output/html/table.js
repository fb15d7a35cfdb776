// A table that sorts and filters, by pointer or by keyboard.

/**
 * @typedef {object} Column
 * @property {string} title
 * @property {(row: Row) => string|number|null} value What it sorts and filters by.
 * @property {(row: Row) => Node|string} [show]
 * @property {boolean} [isFigure]
 */

const ROWS_AT_FIRST = 12;

/** @param {string} metric @param {(row: Row) => Metrics} metricsOf @returns {Column} */
function metricColumn(metric, metricsOf = row => row.metrics) {
    return {
        title : METRIC_TITLES[metric],
        isFigure : true,
        value : row => metricOf(metricsOf(row), metric),
        show : row => {
            const value = metricOf(metricsOf(row), metric);
            const total = metricOf(report.totals, metric);
            const cell = element('span', value ? 'amount' : 'amount muted',
                                 boundMark(metric, value) + valueText(metric, value));
            cell.title = value === null ? 'Not measured' : `${metric}: ${groupedText(value)}`;
            if (value && total && /bytes|_ns/.test(metric)) {
                cell.style.setProperty('--share', `${Math.min(100, 100 * value / total)}%`);
                cell.title += ` (${percentText(value / total)} of the total)`;
            }
            return cell;
        },
    };
}

/** @param {Column[]} columns @param {Row} row */
function tableRow(columns, row) {
    return element(
        'tr', row.isRest ? 'muted' : '',
        ...columns.map(
            column => element('td', column.isFigure ? 'figure' : '',
                              column.show ? column.show(row) : String(column.value(row) ?? ''))));
}

/** @param {Column[]} columns @param {HTMLTableSectionElement} body */
function tableFrame(columns, body) {
    const headers =
        columns.map(column => element('th', column.isFigure ? 'figure' : '', column.title));
    headers.forEach(header => header.scope = 'col');
    const table = element('table', '', element('thead', '', element('tr', '', ...headers)), body);
    return {headers, frame : element('div', 'card scrolls', table)};
}

/** @param {Row[]} rows @param {Column} column @param {boolean} isAscending */
function sortedRows(rows, column, isAscending) {
    return [...rows ].sort((left, right) => {
        const [a, b] = [ column.value(left), column.value(right) ];
        if (left.isRest || right.isRest)
            return left.isRest ? 1 : -1;
        if (a === null || b === null)
            return Number(a === null) - Number(b === null);
        const order = column.isFigure ? Number(a) - Number(b)
                                      : String(a).localeCompare(String(b), 'en', {numeric : true});
        return isAscending ? order : -order;
    });
}

/**
 * @param {HTMLElement[]} headers @param {Column[]} columns
 * @param {(column: Column, isAscending: boolean) => void} sort
 */
function sortOnClick(headers, columns, sort) {
    headers.forEach(
        (header, index) => header.replaceChildren(button(columns[index].title, 'plain', () => {
            const isAscending =
                header.ariaSort ? header.ariaSort === 'descending' : !columns[index].isFigure;
            headers.forEach(other => other.removeAttribute('aria-sort'));
            header.setAttribute('aria-sort', isAscending ? 'ascending' : 'descending');
            sort(columns[index], isAscending);
        })));
}

/** @param {HTMLElement} section @param {Column[]} columns @param {Row[]} rows */
function addTable(section, columns, rows) {
    const body = element('tbody');
    const {headers, frame} = tableFrame(columns, body);
    const filter = element('input');
    const status = element('span', 'muted');
    let limit = ROWS_AT_FIRST;
    const more = button('Show all', '', () => {
        limit = Infinity;
        fill();
    });

    function fill() {
        const wanted = filter.value.toLowerCase();
        const matches = rows.filter(
            row => columns.some(
                column => !column.isFigure &&
                          String(column.value(row) ?? '').toLowerCase().includes(wanted)));
        body.replaceChildren(...matches.slice(0, limit).map(row => tableRow(columns, row)));
        more.hidden = matches.length <= limit;
        status.textContent =
            body.rows.length < rows.length
                ? `${groupedText(body.rows.length)} of ${groupedText(rows.length)} rows `
                : '';
    }

    sortOnClick(headers, columns, (column, isAscending) => {
        rows = sortedRows(rows, column, isAscending);
        fill();
    });
    filter.type = 'search';
    filter.placeholder = 'Filter';
    filter.setAttribute('aria-label', `Filter ${section.id}`);
    filter.addEventListener('input', fill);
    status.setAttribute('role', 'status');
    addControls(section, filter);
    section.append(frame, element('p', '', status, more));
    fill();
}

/**
 * Puts controls beside a section's heading.
 * @param {HTMLElement} section @param {Node[]} controls
 */
function addControls(section, ...controls) {
    section.prepend(element('div', 'title', section.children[0], ...controls));
}
