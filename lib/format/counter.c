#include "lib/format/counter.h"

void um_counter_event(const struct um_counter_record *record, struct um_event *event) {
    const uint64_t duration = record->end > record->start ? record->end - record->start : 0;
    event->time = record->start;
    switch (record->kind) {
    case UM_COUNTER_HTOD:
    case UM_COUNTER_DTOH:
    case UM_COUNTER_DTOD:
        /* The host's id differs between releases, so the kind tells which id is the GPU's. */
        event->type = UM_EVENT_MIGRATION;
        event->migration = (struct um_migration){
            .direction = (uint8_t)record->kind,
            .cause = record->flags,
            .address = record->address,
            .bytes = record->value,
            .duration = duration,
            .device = record->kind == UM_COUNTER_DTOH ? record->source_id : record->destination_id,
            .peer = record->kind == UM_COUNTER_DTOD ? record->source_id : 0};
        break;
    case UM_COUNTER_CPU_FAULT:
        event->type = UM_EVENT_CPU_FAULT;
        event->cpu_fault = (struct um_cpu_fault){
            .address = record->address, .access = record->flags, .pc = record->value};
        break;
    case UM_COUNTER_GPU_FAULT:
        event->type = UM_EVENT_GPU_FAULT;
        event->gpu_fault = (struct um_gpu_fault){record->address, record->flags, record->value,
                                                 duration, record->source_id};
        break;
    case UM_COUNTER_THRASHING:
        event->type = UM_EVENT_THRASHING;
        event->thrashing = (struct um_thrashing){
            record->address, record->value,
            record->processors ? record->processors : record->source_id, record->flags};
        break;
    case UM_COUNTER_THROTTLING:
        event->type = UM_EVENT_THROTTLING;
        event->throttling =
            (struct um_throttling){record->address, duration, record->source_id, record->flags};
        break;
    case UM_COUNTER_REMOTE_MAP:
        event->type = UM_EVENT_REMOTE_MAP;
        event->remote_map = (struct um_remote_map){record->address, record->value, record->flags,
                                                   record->source_id, record->destination_id};
        break;
    default:
        event->type = UM_EVENT_OTHER_COUNTER;
        event->other_counter = (struct um_other_counter){
            record->kind,      record->address,        record->value, record->end,
            record->source_id, record->destination_id, record->flags};
    }
}
