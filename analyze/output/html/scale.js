// The time axis that all charts share: which part of the run is in view, and where it falls.

/**
 * @typedef {object} Bucket Neighbouring columns that are drawn as one.
 * @property {number} first
 * @property {number} end
 * @property {number} left
 * @property {number} right
 */

const COLUMN_COUNT = report.edges.length - 1;
const IDLE_COLUMNS = new Set(report.idleColumns);
const BUCKET_PIXELS = 2;

/**
 * The interval of a rising list that holds a value.
 * @param {number[]} edges @param {number} value
 */
function intervalOf(edges, value) {
    let low = 0;
    for (let count = edges.length - 1; count > 1; count -= count >> 1)
        low += edges[low + (count >> 1)] <= value ? count >> 1 : 0;
    return low;
}

/** @param {number[]} from @param {number[]} to @param {number} value */
function interpolate(from, to, value) {
    const i = intervalOf(from, value);
    return to[i] + (to[i + 1] - to[i]) * (value - from[i]) / (from[i + 1] - from[i]);
}

class Scale {
    constructor() {
        this.width = 1;
        this.from = 0;
        this.to = 1;
        this.isCompressed = false;
        /** @type {number[]} Of the columns' edges, from 0 to 1. */
        this.positions = [];
        /** @type {Bucket[]} */
        this.buckets = [];
        this.compress(true);
    }

    /** @param {boolean} isCompressed */
    compress(isCompressed) {
        const lengths = report.edges.slice(1).map((end, i) => end - report.edges[i]);
        const busy =
            lengths.reduce((sum, length, i) => sum + (IDLE_COLUMNS.has(i) ? 0 : length), 0);
        const idle = busy * Math.min(0.07, 0.3 / IDLE_COLUMNS.size);
        const ends = [ 0 ];
        lengths.forEach((length, i) => ends.push(
                            ends[i] + (isCompressed && IDLE_COLUMNS.has(i) ? idle : length)));
        this.positions = ends.map(end => end / ends[COLUMN_COUNT]);
        this.isCompressed = isCompressed;
        this.show(0, 1);
    }

    /** @param {number} from @param {number} to */
    show(from, to) {
        const narrowest = this.isCompressed || IDLE_COLUMNS.size === 0 ? 8 / COLUMN_COUNT : 1e-6;
        const span = Math.min(1, Math.max(to - from, narrowest));
        this.from = Math.max(0, Math.min((from + to - span) / 2, 1 - span));
        this.to = this.from + span;
    }

    /** @param {number} width */
    layOut(width) {
        this.width = width;
        this.buckets = [];
        const last = intervalOf(this.positions, this.to);
        for (let i = intervalOf(this.positions, this.from); i <= last; i++) {
            const [left, right] = [ Math.round(this.edgeX(i)), Math.round(this.edgeX(i + 1)) ];
            const open = this.buckets[this.buckets.length - 1];
            const isApart = IDLE_COLUMNS.has(i) || IDLE_COLUMNS.has(i - 1);
            if (open && open.right - open.left < BUCKET_PIXELS && !isApart)
                Object.assign(open, {end : i + 1, right});
            else
                this.buckets.push({first : i, end : i + 1, left, right});
        }
    }

    /** @param {number} position */
    positionX(position) {
        return (position - this.from) / (this.to - this.from) * this.width;
    }

    /** @param {number} x */
    positionAt(x) {
        return this.from + x / this.width * (this.to - this.from);
    }

    /** @param {number} column */
    edgeX(column) {
        return this.positionX(this.positions[column]);
    }

    /** @param {number} time */
    timeX(time) {
        return this.positionX(interpolate(report.edges, this.positions, time));
    }

    /** @param {number} x */
    timeAt(x) {
        return interpolate(this.positions, report.edges, this.positionAt(x));
    }

    /** @param {number} x */
    bucketAt(x) {
        return this.buckets.find(bucket => x < Math.max(bucket.right, bucket.left + BUCKET_PIXELS));
    }

    /** The stretches that are drawn narrower than they were. */
    gaps() {
        return this.buckets.filter(bucket => this.isCompressed && IDLE_COLUMNS.has(bucket.first));
    }
}

const scale = new Scale();

/** @param {Bucket} bucket */
function bucketDuration(bucket) {
    return report.edges[bucket.end] - report.edges[bucket.first];
}

/** @param {Bucket} bucket */
function bucketTitle(bucket) {
    const length = bucketDuration(bucket);
    const start = momentText(report.edges[bucket.first], length / 10);
    return `${durationText(length)} from ${start}${
        IDLE_COLUMNS.has(bucket.first) ? ', without traffic' : ''}`;
}

/** @param {string} metric @param {Bucket} bucket */
function amountIn(metric, bucket) {
    return (report.series[metric] ?? []).slice(bucket.first, bucket.end).reduce((a, b) => a + b, 0);
}
