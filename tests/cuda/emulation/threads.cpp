/* The threads of a block, as fibers on one host thread.
 *
 * They are as far out of step as CUDA allows, so that a missing barrier gives a wrong result: a
 * lane runs until it must wait, and a warp until all its lanes are at a barrier or done.
 * Neighbouring blocks take their warps and lanes in opposite orders. A thread that never waits
 * needs no switch. */
#include "tests/cuda/emulation/threads.h"

#include <sys/mman.h>

dim3 threadIdx;

/* Saves the registers that calls preserve and the stack pointer, and continues on another stack. */
extern "C" void emulation_switch(void **save, void *resume);
asm(R"(.pushsection .text
emulation_switch:
    push %rbp; push %rbx; push %r12; push %r13; push %r14; push %r15
    mov %rsp, (%rdi)
    mov %rsi, %rsp
    pop %r15; pop %r14; pop %r13; pop %r12; pop %rbx; pop %rbp
    ret
.popsection)");

namespace emulation {

struct Thread {
    void *stack_pointer; /* null until it first waits */
    char *stack;
    dim3 index;
};

struct Warp {
    unsigned ready, alive, meeting;
    unsigned masks[WARP];
    WarpOperation operations[WARP];
    void *operands[WARP];
};

static Thread threads[MOST_THREADS];
static Warp warps[MOST_THREADS / WARP];
static std::vector<char *> &spare_stacks = *new std::vector<char *>;

static struct {
    void (*kernel)(const void *);
    const void *closure;
    void *host;
    bool backwards;
    int warp_count, current, alive;
    int barrier_line;
    Votes gathered, released;
} block;

int thread_number() {
    return block.current;
}

static void work();

static void *start_fiber(Thread &t) {
    /* The odd size spreads the stacks' tops over the cache. */
    constexpr size_t BYTES = 128 << 10, STAGGER = 448, SAVED_REGISTERS = 6;
    static size_t made;
    if (spare_stacks.empty()) {
        char *low = (char *)mmap(nullptr, BYTES, PROT_READ | PROT_WRITE,
                                 MAP_PRIVATE | MAP_ANONYMOUS | MAP_NORESERVE, -1, 0);
        if (low == MAP_FAILED || mprotect(low, 1, PROT_NONE))
            fault("no memory for a thread's stack");
        spare_stacks.push_back(low + BYTES - made++ % 64 * STAGGER);
    }
    t.stack = spare_stacks.back();
    spare_stacks.pop_back();
    void **top = (void **)t.stack - 2;
    top[0] = (void *)work;
    top[1] = nullptr;
    return top - SAVED_REGISTERS;
}

/* Makes a ready thread the current one, from the same warp if it can. */
static Thread &take_next() {
    int w = block.current / WARP;
    for (int tried = 0; !warps[w].ready; tried++) {
        if (tried == block.warp_count)
            fault("deadlock: threads wait for others that will not come");
        w = (w + (block.backwards ? block.warp_count - 1 : 1)) % block.warp_count;
    }
    unsigned ready = warps[w].ready;
    int lane = block.backwards ? WARP - 1 - __builtin_clz(ready) : __builtin_ctz(ready);
    warps[w].ready &= ~(1U << lane);
    block.current = w * WARP + lane;
    threadIdx = threads[block.current].index;
    return threads[block.current];
}

static void wait() {
    Thread &self = threads[block.current], &next = take_next();
    if (&next != &self)
        emulation_switch(&self.stack_pointer,
                         next.stack_pointer ? next.stack_pointer : start_fiber(next));
}

static void release_barrier_if_full() {
    if (!block.alive || block.gathered.all != block.alive)
        return;
    block.released = block.gathered;
    block.gathered = {};
    for (int w = 0; w < block.warp_count; w++)
        warps[w].ready = warps[w].alive;
}

static void end_meeting_if_full(Warp &w, int lane) {
    unsigned mask = w.masks[lane], expected = mask & w.alive;
    if ((w.meeting & expected) != expected)
        return;
    void *operands[WARP] = {};
    for (unsigned rest = expected; rest; rest &= rest - 1) {
        int other = __builtin_ctz(rest);
        if (w.masks[other] != mask || w.operations[other] != w.operations[lane])
            return;
        operands[other] = w.operands[other];
    }
    w.operations[lane](operands);
    w.meeting &= ~expected;
    w.ready |= expected;
}

/* Nothing waits for a thread that has ended. */
static void retire() {
    Warp &w = warps[block.current / WARP];
    w.alive &= ~(1U << block.current % WARP);
    block.alive--;
    for (int lane = 0; w.meeting && lane < WARP; lane++)
        if (w.meeting >> lane & 1)
            end_meeting_if_full(w, lane);
    release_barrier_if_full();
}

static void work() {
    for (;;) {
        block.kernel(block.closure);
        retire();
        char *stack = threads[block.current].stack;
        Thread *next = block.alive ? &take_next() : nullptr;
        if (next && !next->stack_pointer) {
            next->stack = stack;
            continue;
        }
        void *unused;
        spare_stacks.push_back(stack);
        emulation_switch(&unused, next ? next->stack_pointer : block.host);
    }
}

void run_block(void (*kernel)(const void *), const void *closure, bool backwards) {
    int count = 0;
    for (unsigned z = 0; z < blockDim.z; z++)
        for (unsigned y = 0; y < blockDim.y; y++)
            for (unsigned x = 0; x < blockDim.x; x++)
                threads[count++] = {nullptr, nullptr, {x, y, z}};
    int warp_count = (count + WARP - 1) / WARP;
    block = {kernel, closure, nullptr, backwards, warp_count, backwards ? count - 1 : 0, count};
    for (int w = 0; w < warp_count; w++)
        warps[w].ready = warps[w].alive = ~0U >> max((w + 1) * WARP - count, 0);
    emulation_switch(&block.host, start_fiber(take_next()));
}

void meet(unsigned mask, WarpOperation operation, void *operands) {
    Warp &w = warps[block.current / WARP];
    int lane = block.current % WARP;
    if (!(mask >> lane & 1))
        fault("lane %d is not in its own mask, %#x", lane, mask);
    w.masks[lane] = mask;
    w.operations[lane] = operation;
    w.operands[lane] = operands;
    w.meeting |= 1U << lane;
    end_meeting_if_full(w, lane);
    wait();
}

static bool is_removed(int line) {
    static int lines[64];
    int i = 0;
    while (i < gpu.distinct_barriers && lines[i] != line)
        i++;
    if (i == gpu.distinct_barriers && i < (int)(sizeof lines / sizeof *lines))
        lines[gpu.distinct_barriers++] = line;
    return i + 1 == gpu.removed_barrier;
}

Votes barrier(int line, bool vote) {
    if (gpu.removed_barrier && is_removed(line))
        return {};
    if (block.gathered.all && line != block.barrier_line)
        fault("threads of a block are at different barriers, on lines %d and %d",
              block.barrier_line, line);
    block.barrier_line = line;
    block.gathered.all++;
    block.gathered.yes += vote;
    release_barrier_if_full();
    wait();
    return block.released;
}

} // namespace emulation
