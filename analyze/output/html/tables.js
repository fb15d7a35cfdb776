// The tables of allocations, regions, kernels and stacks.

/**
 * The usual figures, and the rarer ones where this run has them.
 * @param {(row: Row) => Metrics} [metricsOf]
 */
function metricColumns(metricsOf) {
    const rare = [ 'dtod_bytes', 'bytes_by_cause.eviction', 'thrashing_events' ];
    return [
        'htod_bytes', 'dtoh_bytes', ...rare.filter(isPresent), 'round_trips', 'gpu_faults',
        'cpu_faults', 'copy_ns', 'gpu_stall_ns'
    ].map(metric => metricColumn(metric, metricsOf));
}

/**
 * @param {string} title @param {(row: Row) => number|undefined} value @param {(value: number, row:
 *     Row) => string} text @returns {Column}
 */
function figureColumn(title, value, text) {
    return {
        title,
        isFigure : true,
        value : row => value(row) ?? null,
        show : row => {
            const figure = value(row);
            return figure === undefined ? '' : text(figure, row);
        }
    };
}

/** @type {Column} */
const ALLOCATION_COLUMN = {
    title : 'Allocation',
    value : row => row.name,
    show : row => element('span', '', mapButton(row.name, row.id) ?? row.name, ' ',
                          [ 'static', 'system', 'pinned', 'inferred' ].includes(row.kind ?? '')
                              ? element('span', 'tag', row.kind ?? '')
                              : ''),
};

/** @type {Column} */
const SITE_COLUMN = {
    title : 'Site',
    value : row => row.site ?? null,
    show : row =>
        row.frames?.length ? stackDetails([ row.site ?? '' ], row.frames) : row.site ?? '',
};

function addAllocations() {
    const size = figureColumn(
        'Size', row => row.size,
        (bytes, row) =>
            (Number(row.instances) > 1 ? `${groupedText(Number(row.instances))} × ` : '') +
            (row.sizeVaries ? 'up to ' : '') + bytesText(bytes));
    const site = report.allocations.some(row => row.site) ? [ SITE_COLUMN ] : [];
    const inPlace = report.allocations.some(row => metricOf(row.metrics, 'in_place_ns'))
                        ? [ metricColumn('in_place_ns') ]
                        : [];
    addTable(byId('allocations'),
             [ ALLOCATION_COLUMN, ...site, size, ...metricColumns(), ...inPlace ],
             report.allocations);
}

function addResidency() {
    addTable(byId('residency'),
             [
                 ALLOCATION_COLUMN,
                 figureColumn('On host', row => row.residency?.host, percentText),
                 figureColumn('On GPU', row => row.residency?.gpu, percentText),
                 figureColumn('Net to GPU', row => row.residency?.toGpu, bytesText),
                 figureColumn('Net to host', row => row.residency?.toHost, bytesText),
             ],
             report.allocations.filter(row => row.residency));
    byId('residency')
        .append(element(
            'p', 'muted',
            'Estimated from samples of where pages lived, and averaged over the run. No other figure on this page includes them.'));
}

/**
 * The rows directly inside each region; those of `undefined` are the outermost.
 * @param {Row[]} rows
 */
function regionChildren(rows) {
    /** @type {Map<Row|undefined, Row[]>} */
    const children = new Map();
    /** @type {Row[]} */
    const path = [];
    for (const row of rows) {
        const parent = path[Number(row.depth) - 1];
        path[Number(row.depth)] = row;
        if (!children.has(parent))
            children.set(parent, []);
        children.get(parent)?.push(row);
    }
    return children;
}

function addRegions() {
    const exclusive = element('input');
    const body = element('tbody');
    const rows = report.regions;
    const children = regionChildren(rows);
    const closed = new Set(rows.length > 4 * ROWS_AT_FIRST ? rows.filter(row => row.depth) : []);
    /** @param {Row} row */
    function branch(row) {
        const toggle = !children.has(row)
                           ? element('span', 'leaf', row.name)
                           : button(row.name, 'plain branch', () => {
                                 if (!closed.delete(row))
                                     closed.add(row);
                                 fill();
                                 /** @type {HTMLElement} */ (
                                     body.querySelector(`[data-row="${rows.indexOf(row)}"]`))
                                     .focus();
                             });
        if (children.has(row)) {
            toggle.setAttribute('aria-expanded', String(!closed.has(row)));
            toggle.dataset.row = String(rows.indexOf(row));
        }
        toggle.style.marginLeft = `${Math.min(Number(row.depth), 20) * 16}px`;
        return toggle;
    }
    /** @param {Row} row */
    const metricsOf = row => exclusive.checked && row.exclusive || row.metrics;
    /** @type {Column[]} */
    const columns = [
        {title : 'Region', value : row => row.name, show : branch},
        {title : 'Costliest allocation', value : row => row.allocation ?? null},
        ...['wall_ns', 'entries', 'gpu_time_ns', 'launches'].map(
            metric => metricColumn(metric, metricsOf)),
        ...metricColumns(metricsOf),
    ];
    /** @param {Row[]} siblings */
    let inOrder = siblings => siblings;
    /** @param {Row} [parent] */
    function addChildren(parent) {
        for (const row of inOrder(children.get(parent) ?? [])) {
            body.append(tableRow(columns, row));
            if (!closed.has(row))
                addChildren(row);
        }
    }
    function fill() {
        body.replaceChildren();
        addChildren();
    }
    const {headers, frame} = tableFrame(columns, body);
    sortOnClick(headers, columns, (column, isAscending) => {
        inOrder = siblings => sortedRows(siblings, column, isAscending);
        fill();
    });
    exclusive.type = 'checkbox';
    exclusive.addEventListener('change', fill);
    addControls(byId('regions'), element('label', '', exclusive, ' Leave out inner regions'));
    byId('regions').append(frame,
                           element('p', 'hint muted', 'Wall time always includes inner regions.'));
    if (report.regionCount > rows.length)
        byId('regions').append(
            element('p', 'muted',
                    `${
                        groupedText(report.regionCount -
                                    rows.length)} more regions are in --by region --format json.`));
    fill();
}

function addKernels() {
    addTable(byId('kernels'),
             [
                 {title : 'Kernel', value : row => row.name}, metricColumn('gpu_time_ns'),
                 metricColumn('launches'), ...metricColumns()
             ],
             report.kernels);
}

/** @param {Frame} frame */
function frameParts(frame) {
    return [
        frame.name, ' ', element('span', 'muted', frame.site ?? ''), ' ',
        frame.inference ? element('span', 'tag', frame.inference) : ''
    ];
}

/** @param {(string|Node)[]} summary @param {Frame[]} frames */
function stackDetails(summary, frames) {
    return element(
        'details', '', element('summary', '', ...summary),
        element('ol', 'frames', ...frames.map(frame => element('li', '', ...frameParts(frame)))));
}

function addStacks() {
    /** @type {Column} */
    const stack = {
        title : 'Code',
        value : row => [row, ...row.frames ?? []]
                           .map(frame => `${frame.name} ${frame.site ?? ''}`)
                           .join(' '),
        show : row => !row.frames?.length ? row.name : stackDetails(frameParts(row), row.frames),
    };
    addTable(
        byId('stacks'),
        [
            stack, {title : 'Allocation', value : row => row.allocation ?? null}, ...metricColumns()
        ],
        report.stacks);
}
