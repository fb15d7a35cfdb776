// What comes first: how far to trust the run, its totals, and the problems.

const PROBLEMS_OPEN = 2;
const PROBLEMS_LISTED = 6;

/** @param {string} className @param {string} title @param {(Node|string)[]} text */
function addBanner(className, title, ...text) {
    byId('banners').append(
        element('div', `banner ${className}`, element('strong', '', title), ' ', ...text));
}

/** @param {Report['notes']} notes */
function noteList(notes) {
    return element(
        'ul', '',
        ...notes.map(note => element('li', '', element('span', 'tag', note.code), ' ', note.text)));
}

function addBanners() {
    if (!report.isComplete)
        addBanner('warning', 'Incomplete data.', 'The figures below leave something out.',
                  noteList(report.notes.filter(note => note.makesIncomplete)));
    const warnings = report.notes.filter(note => note.isWarning && !note.makesIncomplete);
    if (warnings.length > 0)
        addBanner('warning', 'Several runs.', 'The figures below are their sums.',
                  noteList(warnings));
    if (report.isSimulated)
        addBanner('', 'Simulated GPU.',
                  'This run was not measured on hardware; its times are not a real GPU’s.');
    if (report.allocations.some(row => row.kind === 'system' &&
                                       metricOf(row.metrics, 'htod_bytes') === null))
        addBanner('', 'System memory.',
                  'Its migrations left no records, so the totals leave them out.');
    if (report.filters)
        addBanner('', 'Filtered.', element('code', '', report.filters));
    const others = report.notes.filter(note => !note.isWarning);
    if (others.length > 0)
        byId('banners').append(element('div', 'notes muted', noteList(others)));
    if (report.noteCount > report.notes.length)
        addBanner('', `${groupedText(report.noteCount - report.notes.length)} more notes`,
                  'are in --format json.');
}

function addTotals() {
    if (report.outlook)
        byId('totals').after(element('p', 'outlook', report.outlook));
    const always =
        [ 'htod_bytes', 'dtoh_bytes', 'gpu_stall_ns', 'copy_ns', 'gpu_faults', 'cpu_faults' ];
    const ifPresent = [
        'dtod_bytes', 'bytes_by_cause.eviction', 'thrashing_events', 'throttle_ns',
        'remote_map_bytes', 'gpu_time_ns'
    ];
    for (const metric of [...always, ...ifPresent.filter(isPresent)]) {
        const value = metricOf(report.totals, metric);
        const figure = value === null
                           ? element('dd', 'absent', 'not measured')
                           : element('dd', '', boundMark(metric, value) + valueText(metric, value));
        figure.title = value === null ? '' : `${metric}: ${groupedText(value)}`;
        byId('totals').append(element('div', '', element('dt', '', METRIC_TITLES[metric]), figure));
    }
}

/** @param {Problem} problem @param {number} index */
function problemCard(problem, index) {
    const gain = element('span', 'gain', problem.gain);
    const card = element(
        'details', 'card problem',
        element('summary', '', element('b', '', `${problem.headline}.`),
                element('span', 'tag', problem.id), gain),
        element('dl', 'clues',
                ...problem.clues.flatMap(
                    ([ label, text ]) => [element('dt', '', label), element('dd', '', text)])),
        element('p', '', problem.remarks, ' ',
                mapButton('Show on the map', problem.allocation) ?? ''),
        problem.quote ? element('p', 'muted', element('code', '', problem.quote)) : '',
        problem.advice ? element('p', '', element('b', '', 'Try: '), problem.advice) : '',
        problem.code ? element('pre', '', problem.code) : '',
        problem.alternatives ? element('p', '', problem.alternatives) : '');
    card.open = index < PROBLEMS_OPEN && report.verdict !== 'clear';
    return card;
}

function addProblems() {
    const section = byId('problems');
    const first = report.problems.filter(problem => !problem.isMinor).slice(0, PROBLEMS_LISTED);
    const rest = report.problems.filter(problem => !first.includes(problem));
    section.append(...first.map(problemCard));
    if (first.length === 0)
        section.append(element('p', 'muted',
                               report.allocations.length > 0
                                   ? 'No known problem stands out in what was recorded.'
                               : report.filters ? 'Nothing matches the filters.'
                                                : 'No Unified Memory activity was recorded.'));
    if (rest.length === 0)
        return;
    const more =
        element('details', 'smaller',
                element('summary', '',
                        `Smaller problems (${groupedText(report.problemCount - first.length)})`),
                ...rest.map(problem => problemCard(problem, PROBLEMS_OPEN)));
    if (report.problemCount > report.problems.length)
        more.append(element('p', 'muted', 'The others are in --format json.'));
    section.append(more);
}
