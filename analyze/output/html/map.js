// Maps of address against time. Pale colours say where pages rest, and strong ones that they move.

/**
 * In the order of page_map.c: a colour and its meaning.
 * @type {[string, string][]}
 */
const STATES = [
    [ 'card', 'not allocated' ],
    [ 'unknown', 'no record' ],
    [ 'on-host', 'on host' ],
    [ 'on-gpu', 'on GPU' ],
    [ 'evicted', 'evicted, on host' ],
    [ 'split', 'partly on each' ],
    [ 'to-gpu', 'moving to GPU' ],
    [ 'to-host', 'moving to host' ],
    [ 'between-gpus', 'moving between GPUs' ],
    [ 'evicting', 'being evicted' ],
    [ 'both-ways', 'moving both ways' ],
    [ 'in-place', 'on host, passed to a kernel' ],
];
const [ON_HOST, ON_GPU, SPLIT, TO_GPU, TO_HOST, BOTH_WAYS, IN_PLACE] = [ 2, 3, 5, 6, 7, 10, 11 ];
const MAP_HEIGHT = 128;
const BOUNCE_PIXELS = 7;

/**
 * The state of each column.
 * @param {string} runs
 */
function decodeRow(runs) {
    const states = new Uint8Array(COLUMN_COUNT);
    let column = 0;
    for (const [, letter, count] of runs.matchAll(/([a-z])(\d+)/g))
        states.fill(letter.charCodeAt(0) - 'a'.charCodeAt(0), column, column += Number(count));
    return states;
}

/**
 * Time in place shows over resting pages, and moves show over both.
 * @param {number} state
 */
function prominence(state) {
    return state === IN_PLACE ? SPLIT + 0.5 : state;
}

/**
 * A move is never lost among resting columns.
 * @param {Uint8Array} states @param {Bucket} bucket
 */
function stateIn(states, bucket) {
    let state = states[bucket.first];
    for (let i = bucket.first + 1; i < bucket.end; i++) {
        const isReturn =
            Math.min(state, states[i]) === TO_GPU && Math.max(state, states[i]) === TO_HOST;
        state = isReturn                                    ? BOTH_WAYS
                : prominence(states[i]) > prominence(state) ? states[i]
                                                            : state;
    }
    return state;
}

/** @param {CanvasRenderingContext2D} pen @param {Uint8Array[]} rows @param {number} height */
function drawMap(pen, rows, height) {
    const colours = STATES.map(([ name ]) => colour(name));
    for (const [from, to] of [[ 1, TO_GPU ], [ TO_GPU, BOTH_WAYS ], [ BOTH_WAYS, STATES.length ]]) {
        rows.forEach((states, row) => {
            const [bottom, top] =
                [ row, row + 1 ].map(edge => Math.round(height * (1 - edge / rows.length)));
            for (const bucket of scale.buckets) {
                const state = stateIn(states, bucket);
                if (prominence(state) < from || prominence(state) >= to)
                    continue;
                pen.fillStyle = colours[state];
                // One page that bounces in a large array must still catch the eye.
                const grown = state === BOTH_WAYS ? Math.max(0, BOUNCE_PIXELS - (bottom - top)) : 0;
                pen.fillRect(bucket.left, Math.max(0, top - grown),
                             Math.max(1, bucket.right - bucket.left), bottom - top + grown);
            }
        });
        if (to === TO_GPU)
            markGaps(pen, height);
    }
}

/**
 * @param {PageMap} map @param {Uint8Array[]} rows @param {number} row @param {Bucket}
 *     bucket @returns {Details}
 */
function mapDetails(map, rows, row, bucket) {
    const offset = row * map.rowBytes;
    /** @type {Details} */
    const details = [
        [ 'Time', bucketTitle(bucket) ],
        [
            'Offset',
            `${bytesText(offset)} to ${bytesText(Math.min(offset + map.rowBytes, map.bytes))}`
        ],
        [ map.isSampled ? 'Sampled' : 'Pages', STATES[stateIn(rows[row], bucket)][1] ],
    ];
    if (map.isSampled) {
        for (const state of [ON_HOST, ON_GPU, SPLIT]) {
            const count = rows.filter(states => stateIn(states, bucket) === state).length;
            details.push([ `Share ${STATES[state][1]}`, percentText(count / rows.length) ]);
        }
    }
    return details;
}

/** @param {PageMap} map */
function mapChart(map) {
    const allocation = report.allocations.find(row => row.id === map.allocation);
    const name = map.name;
    const trips = map.isSampled ? 0 : metricOf(allocation?.metrics ?? [], 'round_trips') ?? 0;
    const rows = map.rows.map(decodeRow);
    const height = Math.max(64, Math.min(MAP_HEIGHT, rows.length * 8));
    const label = [
        element('b', 'name', name),
        element('small', '', `offset ↑ 0 to ${bytesText(map.bytes)}`),
        element('small', '', report.rankCount > 1 ? `rank ${map.rank}` : ''),
        element('small', '', trips > 1 ? `up to ${groupedText(trips)} round trips` : ''),
        map.isSampled ? element('span', 'tag', 'sampled') : '',
    ];
    const what = map.isSampled ? 'Sampled residency' : 'Where the pages lived';
    const made =
        chart(label, `${what}: ${name}`, height, pen => drawMap(pen, rows, height), (x, y) => {
            const bucket = scale.bucketAt(x);
            const row =
                Math.max(0, Math.min(rows.length - 1, Math.floor((1 - y / height) * rows.length)));
            return bucket ? {title : name, details : mapDetails(map, rows, row, bucket)} : null;
        });
    made.row.classList.add('map', map.isSampled ? 'sampled' : 'counted');
    made.row.dataset.allocation = String(map.allocation);
    return made;
}

/**
 * Only the states that these maps use.
 * @param {PageMap[]} maps
 */
function mapLegend(maps) {
    const letters = maps.flatMap(map => map.rows).join('');
    return legend(STATES.filter((_, state) => state > 0 && letters.includes(String.fromCharCode(
                                                               'a'.charCodeAt(0) + state))));
}
