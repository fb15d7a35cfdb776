// Imbalance across ranks.

const RANK_LABELS_MAX = 16;

/** @param {Report['ranks'][0]} group */
function rankText(group) {
    return group.first === group.last ? `rank ${group.first}`
                                      : `ranks ${group.first} to ${group.last}`;
}

/** @param {string} metric @param {string} colourName */
function rankChart(metric, colourName) {
    const values = report.ranks.map(group => metricOf(group.metrics, metric));
    const most = Math.max(...values.map(Number));
    const bars = element(
        'div', values.length > RANK_LABELS_MAX ? 'bars' : 'bars few', ...values.map((value, i) => {
            const bar = element(
                'div', '', value === null && values.length <= RANK_LABELS_MAX ? NOT_MEASURED : '');
            bar.style.height = value === null ? 'auto' : `${100 * value / most}%`;
            bar.style.background = value === null ? '' : `var(--${colourName})`;
            bar.setAttribute('role', 'img');
            bar.setAttribute('aria-label',
                             `${rankText(report.ranks[i])}: ${valueText(metric, value)}`);
            return bar;
        }));
    addTooltip(bars, x => {
        const i = Math.max(
            0, Math.min(values.length - 1, Math.floor(x / bars.clientWidth * values.length)));
        return {
            title : rankText(report.ranks[i]),
            details : [ [ METRIC_TITLES[metric], valueText(metric, values[i]) ] ]
        };
    });
    const labels = values.length > RANK_LABELS_MAX
                       ? [ report.ranks[0].first, report.ranks[values.length - 1].last ]
                       : report.ranks.map(group => group.first);
    return element('div', 'card', element('b', '', METRIC_TITLES[metric]),
                   element('div', 'muted',
                           `at most ${valueText(metric, most)}, in ${
                               rankText(report.ranks[values.indexOf(most)])}`),
                   bars,
                   element('div',
                           `rank-labels muted${values.length > RANK_LABELS_MAX ? '' : ' few'}`,
                           ...labels.map(rank => element('span', '', String(rank)))));
}

function addRanks() {
    const section = byId('ranks');
    const charts = [
        [ 'htod_bytes', 'to-gpu' ], [ 'dtoh_bytes', 'to-host' ], [ 'gpu_stall_ns', 'stall' ],
        [ 'cpu_faults', 'stall' ]
    ];
    section.append(element('div', 'rank-charts',
                           ...charts.filter(([ metric ]) => isPresent(metric))
                               .map(([ metric, name ]) => rankChart(metric, name))));
    if (report.ranks.length < report.rankCount)
        section.append(
            element('p', 'muted', 'Each bar is the largest of a few neighbouring ranks.'));
    /** @param {number} value @param {Row} row */
    const text = (value, row) => valueText(row.spread?.metric ?? '', value);
    addTable(section,
             [
                 ALLOCATION_COLUMN,
                 {
                     title : 'Figure',
                     value : row => METRIC_TITLES[row.spread?.metric ?? ''] ?? row.spread?.metric
                 },
                 figureColumn('Least', row => row.spread?.min, text),
                 figureColumn('Mean', row => row.spread?.mean, text),
                 figureColumn('Most', row => row.spread?.max, text),
                 figureColumn('Most ÷ mean', row => row.spread && row.spread.max / row.spread.mean,
                              ratio => ratio.toFixed(2)),
                 figureColumn('Worst rank', row => row.spread?.rank, String),
             ],
             report.allocations.filter(row => row.spread));
}
