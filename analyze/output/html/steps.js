// Each step of the main loop: its length, and what traffic cost in it.

const STEP_TICK_PIXELS = 70;

/** @type {Chart[]} */
const stepCharts = [];

/** The bars, each with the number of its first step. */
function stepBars() {
    let next = 1;
    return (report.loop?.bins ?? [])
        .slice(1, -1)
        .map(bin => ({...bin, first : (next += bin.steps) - bin.steps}));
}
const STEP_BARS = stepBars();
const STEP_NOUN = report.loop?.kernelsInStep === 1 ? [ 'launch', 'launches' ] : [ 'step', 'steps' ];

/** @param {StepBin} bin @param {string} metric */
function amountPerStep(bin, metric) {
    return (bin.amounts[metric] ?? 0) / bin.steps;
}

/** @param {StepBin} bin @returns {Details} */
function stepTraffic(bin) {
    return Object.keys(bin.amounts)
        .filter(isPresent)
        .map(metric => [METRIC_TITLES[metric], boundMark(metric, bin.amounts[metric] ?? 0) +
                                                   valueText(metric, amountPerStep(bin, metric))]);
}

function stepBarWidth() {
    return stepCharts[0].row.getElementsByTagName('canvas')[0].clientWidth / STEP_BARS.length;
}

/** @param {number} x */
function describeStep(x) {
    const bar = STEP_BARS[Math.floor(x / stepBarWidth())];
    if (!bar)
        return null;
    const first = groupedText(bar.first);
    /** @type {Details} */
    const details = [
        [ 'Begins at', momentText(bar.start, Math.max(1, bar.length / 10)) ],
        [ 'Length', durationText(bar.length / bar.steps) ], ...stepTraffic(bar)
    ];
    return {
        title :
            bar.steps === 1
                ? `In ${STEP_NOUN[0]} ${first}`
                : `Mean of ${STEP_NOUN[1]} ${first} to ${groupedText(bar.first + bar.steps - 1)}`,
        details
    };
}

/**
 * @param {string} title @param {(value: number) => string} text
 * @param {[string, (bin: StepBin) => number][]} layers Colours and values, stacked from the bottom.
 */
function stepChart(title, text, layers) {
    const height = 54;
    const sums = STEP_BARS.map(bar => layers.reduce((sum, [, value ]) => sum + value(bar), 0));
    const most = Math.max(...sums);
    const median = [...sums ].sort((a, b) => a - b)[sums.length >> 1];
    const label = [
        element('b', '', title), element('small', '', `median ${text(median)}`),
        element('small', '', `peak ${text(most)}`)
    ];
    return chart(label, `${title} of each ${STEP_NOUN[0]}`, height, pen => {
        const width = stepBarWidth();
        pen.fillStyle = colour('line');
        pen.fillRect(0, height - 1, width * STEP_BARS.length, 1);
        const gap = width < 6 ? 0 : width / 12;
        const tops = STEP_BARS.map(() => height - 1);
        for (const [name, value] of layers) {
            pen.fillStyle = colour(name);
            STEP_BARS.forEach((bar, i) => {
                const length = value(bar) && Math.max(2, value(bar) / most * (height - 9));
                const [left, right] = [ i * width + gap, (i + 1) * width - gap ].map(Math.round);
                tops[i] -= length;
                pen.fillRect(left, tops[i], Math.max(1, right - left), length);
            });
        }
    }, describeStep);
}

function stepAxis() {
    return chart([], `Numbers of the ${STEP_NOUN[1]}`, 18, pen => {
        const width = stepBarWidth();
        const last = report.loop?.count ?? 0;
        const perBar = STEP_BARS[1].steps;
        const stride = roundUp(Math.max(1, STEP_TICK_PIXELS / width * perBar));
        pen.fillStyle = colour('muted');
        let free = 0;
        for (let step = 1; step <= last; step += stride - step % stride) {
            const text = groupedText(step);
            const room = pen.measureText(text).width;
            const middle = (Math.ceil((step - 1) / perBar) + 0.5) * width;
            const x = Math.max(0, Math.min(middle - room / 2, width * STEP_BARS.length - room));
            if (x >= free)
                pen.fillText(text, x, 10);
            free = x + room + 8;
        }
    }, describeStep);
}

/** @param {string} title @param {StepBin} bin */
function trafficOutside(title, bin) {
    const parts = Object.entries(bin.amounts)
                      .filter(([, amount = 0 ]) => amount > 0)
                      .map(([ metric, amount = 0 ]) => `${METRIC_TITLES[metric]} ${
                               boundMark(metric, amount)}${valueText(metric, amount)}`);
    return parts.length > 0 ? element('p', 'outside', element('b', '', title), parts.join(' · '))
                            : '';
}

/** @param {Loop} loop */
function stepsHint(loop) {
    const marker = loop.kernelsInStep === 0 ? 'entry into the region' : 'launch of';
    return [
        loop.marker ? `A bar begins with each ${marker} “${loop.marker}”.` : '',
        STEP_BARS[1].steps > 1
            ? `After the first, each is the mean of ${groupedText(STEP_BARS[1].steps)}.`
            : '',
        report.rankCount > 1 ? '--rank chooses another rank.' : '',
    ].join(' ');
}

function addSteps() {
    const loop = /** @type {Loop} */ (report.loop);
    /** @param {string} metric */
    const occurs = metric => loop.bins.some(bin => bin.amounts[metric]);
    /** @param {string} metric @returns {(bin: StepBin) => number} */
    const perStep = metric => bin => amountPerStep(bin, metric);
    const moves = [
        [ 'htod_bytes', 'to-gpu', 'to GPU' ], [ 'dtod_bytes', 'between-gpus', 'between GPUs' ],
        [ 'dtoh_bytes', 'to-host', 'to host' ]
    ].filter(([ metric ]) => occurs(metric));
    const cost = [ 'gpu_stall_ns', 'copy_ns' ].find(occurs);
    stepCharts.push(
        stepChart('Length', durationText, [ [ 'thin-span', bin => bin.length / bin.steps ] ]));
    if (cost)
        stepCharts.push(
            stepChart(METRIC_TITLES[cost], durationText, [ [ 'stall', perStep(cost) ] ]));
    if (moves.length > 0)
        stepCharts.push(stepChart('Migrated', bytesText,
                                  moves.map(([ metric, name ]) => [name, perStep(metric)])));
    stepCharts.push(stepAxis());
    const title = `${groupedText(loop.count)} ${STEP_NOUN[1]}${
        report.rankCount > 1 ? ` of rank ${loop.rank}` : ''}`;
    byId('steps').append(
        element('div', 'card',
                chartHeading(title, legend(moves.map(([, name, meaning ]) => [name, meaning]))),
                ...stepCharts.map(each => each.row),
                trafficOutside('Before the first: ', loop.bins[0]),
                trafficOutside('After the last: ', loop.bins[loop.bins.length - 1])),
        element('p', 'hint muted', stepsHint(loop)));
    addEventListener('resize', drawSteps);
}

function drawSteps() {
    stepCharts.forEach(each => each.draw());
}
