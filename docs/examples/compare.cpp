// Classifies photos with two bundles, on four threads that share the weights.
#include "exact.h"
#include "model.h"
#include "support.h"

#include <algorithm>
#include <atomic>
#include <cstdio>
#include <cstdlib>
#include <thread>
#include <vector>

struct Answer {
    long best;
    float score;
};

struct Job {
    const char *path;
    Answer quantized, exact;
};

static Answer classify(Runner &runner, const Photo &photo) {
    const float *scores = runner_run(&runner, photo_whole(&photo));
    const float *best = std::max_element(scores, scores + runner.out.shape[1]);
    return {best - scores, *best};
}

// A model may be shared; an instance, which the runner holds, belongs to one thread.
static void work(QccModel *quantized, QccModel *exact, std::vector<Job> &jobs,
                 std::atomic<size_t> &next) {
    Runner fast = runner_create(quantized, &model_framing, 1);
    Runner slow = runner_create(exact, &exact_framing, 1);
    for (size_t i = next++; i < jobs.size(); i = next++) {
        Photo photo = photo_read(jobs[i].path);
        jobs[i].quantized = classify(fast, photo);
        jobs[i].exact = classify(slow, photo);
        std::free(photo.rgb);
    }
    runner_free(&fast);
    runner_free(&slow);
}

int main(int argc, char **argv) {
    if (argc < 4)
        return std::fputs("usage: compare model.weights exact.weights PHOTO...\n", stderr), 2;
    QccModel *quantized = model_open(&model_program, argv[1]);
    QccModel *exact = model_open(&exact_program, argv[2]);
    std::vector<Job> jobs;
    for (int i = 3; i < argc; i++)
        jobs.push_back({argv[i], {}, {}});
    std::atomic<size_t> next(0);
    std::vector<std::thread> threads(4);
    for (std::thread &thread : threads)
        thread = std::thread([&] { work(quantized, exact, jobs, next); });
    for (std::thread &thread : threads)
        thread.join();
    for (const Job &job : jobs)
        std::printf("%ld %f %ld %f %s\n", job.quantized.best, job.quantized.score, job.exact.best,
                    job.exact.score, job.path);
    qcc_model_free(quantized);
    qcc_model_free(exact);
}
