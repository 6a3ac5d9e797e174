/* What the readers of pickled and JSON dumps share: they hand over a record's fields, and the builder fills the model.
 */
#ifndef OPL_READ_FLIGHT_BUILDER_H
#define OPL_READ_FLIGHT_BUILDER_H

#include "base/text.h"
#include "read/flight/flight.h"

typedef struct {
    name_id file, function;
    int64_t line;
} frame_key;

typedef struct {
    arena *arena, *scratch; /* The second is cleared after each file. */
    flight_dumps *all;
    MAP(struct known_frame {
        frame_key key;
        name_id text;
        unsigned role;
    }) frames;
    MAP(struct known_call {
        name_id name;
        call_family family;
    }) families;
    text words;

    flight_dump dump; /* Its vectors are in `scratch` until it is finished. */
    MAP(name_id) seat_names;
} dump_builder;

typedef struct {
    name_id group, description, name, state, type;
    int64_t record, local_id, collective_sequence, transfer_sequence, created_ns, inputs, outputs;
    bool is_retired;
    uint32_t place;
} flight_record;

void start_dump(dump_builder *to, const char *path, uint32_t rank);
void add_record(dump_builder *to, const flight_record *record);
void add_group(dump_builder *to, name_id name, name_id description, name_id members);
void add_status(dump_builder *to, slice local_id, int64_t enqueued, int64_t completed);
flight_dump finish_dump(dump_builder *to);

/* The first gives a number for a frame, and the second a row of `places` for such numbers, innermost first. */
uint32_t add_frame(dump_builder *to, frame_key frame);
uint32_t add_place(dump_builder *to, const u32_vec *frames);

void read_pickled_dump(dump_builder *to, source *from);
void read_json_dump(dump_builder *to, source *from);

#endif
