/* The instructions that lanes execute together or that finish later, as the PTX manual defines
 * them. In a fragment, a lane's group is lane / 4 and its place is lane % 4. */
#include "tests/cuda/emulation/threads.h"

using namespace emulation;

int qcc_arch() {
    return gpu.arch;
}

static void require_arch(int least, const char *instruction) {
    if (gpu.arch < least)
        fault("%s needs sm_%d, not sm_%d", instruction, least, gpu.arch);
}

template <class T> static T &lane_of(void *const *lanes, int lane) {
    if (!lanes[lane])
        fault("lane %d is missing from an instruction that needs the whole warp", lane);
    return *(T *)lanes[lane];
}

static void count_votes(void *const *lanes) {
    unsigned votes = 0;
    for (int lane = 0; lane < WARP; lane++)
        votes |= lanes[lane] ? *(unsigned *)lanes[lane] << lane : 0;
    for (int lane = 0; lane < WARP; lane++)
        if (lanes[lane])
            *(unsigned *)lanes[lane] = votes;
}

unsigned emulation::ballot(unsigned mask, bool vote) {
    unsigned votes = vote;
    meet(mask, count_votes, &votes);
    return votes;
}

struct Exchange {
    uint64_t given, taken;
    int source;
};

static void exchange(void *const *lanes) {
    for (int lane = 0; lane < WARP; lane++)
        if (auto *e = (Exchange *)lanes[lane])
            e->taken = lanes[e->source] ? ((Exchange *)lanes[e->source])->given : POISON;
}

uint64_t emulation::shuffle(unsigned mask, Shuffle kind, uint64_t bits, int operand, int width) {
    int lane = thread_number() % WARP, first = lane & -width;
    const int sources[] = {first + (operand & (width - 1)), lane - operand, lane + operand,
                           lane ^ operand};
    int source = sources[kind];
    bool outside = source >= first + width || (source < first && kind != XOR);
    Exchange e = {bits, 0, outside ? lane : source};
    meet(mask, exchange, &e);
    return e.taken;
}

struct Fragments {
    const uint32_t *a;
    uint32_t b[2];
    int32_t *c[4];
};

/* m16n8k32 with two halves of the rows and of the depth, m8n8k16 with one. */
template <int HALVES> static void multiply(void *const *lanes) {
    constexpr int DEPTH = 16 * HALVES;
    uint8_t a[8 * HALVES][DEPTH];
    int8_t b[8][DEPTH];
    for (int lane = 0; lane < WARP; lane++) {
        const Fragments &f = lane_of<Fragments>(lanes, lane);
        for (int i = 0; i < HALVES * HALVES; i++)
            memcpy(&a[lane / 4 + i % 2 * 8][lane % 4 * 4 + i / 2 * 16], &f.a[i], 4);
        for (int i = 0; i < HALVES; i++)
            memcpy(&b[lane / 4][lane % 4 * 4 + i * 16], &f.b[i], 4);
    }
    for (int lane = 0; lane < WARP; lane++)
        for (int i = 0; i < 2 * HALVES; i++) {
            int32_t sum = 0, *c = ((Fragments *)lanes[lane])->c[i];
            for (int k = 0; k < DEPTH; k++)
                sum += a[lane / 4 + i / 2 * 8][k] * b[lane % 4 * 2 + i % 2][k];
            *c = (int32_t)((uint32_t)*c + (uint32_t)sum);
        }
    gpu.tensor_core_products++;
}

void qcc_ptx_mma_m16n8k32(int32_t (&c)[4], const uint32_t (&a)[4], uint32_t b0, uint32_t b1) {
    require_arch(80, "mma.m16n8k32");
    Fragments f = {a, {b0, b1}, {&c[0], &c[1], &c[2], &c[3]}};
    meet(~0U, multiply<2>, &f);
}

void qcc_ptx_mma_m8n8k16(int32_t &c0, int32_t &c1, uint32_t a, uint32_t b) {
    require_arch(75, "mma.m8n8k16");
    Fragments f = {&a, {b}, {&c0, &c1}};
    meet(~0U, multiply<1>, &f);
}

uint32_t qcc_ptx_cvt_pack(int32_t high, int32_t low, uint32_t rest) {
    require_arch(72, "cvt.pack");
    return rest << 16 | (uint32_t)min(max(high, 0), 255) << 8 | (uint32_t)min(max(low, 0), 255);
}

struct Tiles {
    uint32_t *registers;
    const uint32_t *row;
};

static void load_tiles(void *const *lanes) {
    for (int lane = 0; lane < WARP; lane++)
        for (int i = 0; i < 4; i++)
            lane_of<Tiles>(lanes, lane).registers[i] =
                lane_of<Tiles>(lanes, 8 * i + lane / 4).row[lane % 4];
    /* A row covers four of the 32 banks, and a tile's eight rows are read together. */
    for (int i = 0; i < 4; i++) {
        unsigned banks = 0;
        for (int row = 0; row < 8; row++)
            banks |= 1U << (uintptr_t)lane_of<Tiles>(lanes, 8 * i + row).row / 16 % 8;
        gpu.ldmatrix_conflicts += 8 - __builtin_popcount(banks);
    }
}

void qcc_ptx_ldmatrix_x4(uint32_t (&tiles)[4], const void *row) {
    require_arch(75, "ldmatrix");
    check_shared(row, 16, "ldmatrix");
    Tiles t = {tiles, (const uint32_t *)row};
    meet(~0U, load_tiles, &t);
}

struct Copy {
    void *to;
    const void *from;
    size_t bytes;
    long group;
};

static struct Copies {
    std::vector<Copy> pending;
    long committed;
} *const copies = new Copies[MOST_THREADS]();
static bool any_copies;

/* The bytes may land at any time until the wait, so the old ones go now and the new come then. */
void emulation::start_copy(void *to, const void *from, size_t bytes) {
    require_arch(80, "cp.async");
    check_shared(to, bytes, "cp.async");
    if ((uintptr_t)from % bytes || !is_device_memory(from, bytes))
        fault("cp.async reads a misaligned address, or outside device memory");
    Copies &mine = copies[thread_number()];
    mine.pending.push_back({to, from, bytes, mine.committed});
    fill_with_poison(to, bytes);
    any_copies = true;
}

void qcc_ptx_commit_group() {
    require_arch(80, "cp.async.commit_group");
    copies[thread_number()].committed++;
}

void emulation::wait_group(int pending) {
    require_arch(80, "cp.async.wait_group");
    Copies &mine = copies[thread_number()];
    auto c = mine.pending.begin();
    for (; !gpu.removed_waits && c != mine.pending.end() && c->group < mine.committed - pending;
         c++)
        memcpy(c->to, c->from, c->bytes);
    mine.pending.erase(mine.pending.begin(), c);
}

void emulation::forget_copies() {
    for (int i = 0; any_copies && i < MOST_THREADS; i++)
        copies[i].pending.clear();
    any_copies = false;
}
