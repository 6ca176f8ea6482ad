// Drives the pipeline, the helpers and the reading of cgroups without torch. Arguments: the stand-in driver, and a
// folder to write in.
#include <algorithm>
#include <atomic>
#include <climits>
#include <cstdio>
#include <cstring>
#include <filesystem>
#include <fstream>
#include <random>
#include <thread>
#include <vector>

#include "cpu/cores.h"
#include "cpu/helpers.h"
#include "launch/pipeline.h"

#define REQUIRE(condition) ((condition) ? void() : (std::printf("line %d: %s\n", __LINE__, #condition), std::exit(1)))

namespace {

using namespace gemscopy;
using Bytes = std::vector<uint8_t>;

const launch::Driver* driver;
std::atomic<int> pieces_by_helpers, failures_in_helpers;

uint64_t address_of(Bytes& bytes) { return reinterpret_cast<uint64_t>(bytes.data()); }

void copy_by_element(const layout::Copy& copy) {
  for (int64_t element = 0; element < copy.dims.count(); ++element) {
    uint64_t dst = copy.dst, src = copy.src;
    for (int64_t rest = element; const layout::Dim& dim : copy.dims) {
      dst += rest % dim.size * dim.dst;
      src += rest % dim.size * dim.src;
      rest /= dim.size;
    }
    std::memcpy(reinterpret_cast<void*>(dst), reinterpret_cast<void*>(src), copy.dst_width);
  }
}

// The host's side is flat, has gaps or is transposed. Some copies fail in a piece, or in queuing a chunk.
void check_copy(std::mt19937& random, Bytes& staging) {
  const auto below = [&](int bound) { return static_cast<int64_t>(random() % bound); };
  const bool is_upload = below(2);
  const int64_t rows = 1 + below(40), columns = 1 + below(below(2) ? 2500 : 60), kind = below(3);
  const int64_t sizes[] = {rows, columns}, dense[] = {columns, 1};
  const int64_t strides[] = {kind == 2 ? 1 : columns + 3 * kind, kind == 2 ? rows : 1};
  Bytes host(rows * (columns + 3)), gpu(rows * columns);
  for (Bytes* bytes : {&host, &gpu}) std::ranges::generate(*bytes, std::ref(random));
  const auto copy_between = [&](Bytes& on_host, Bytes& on_gpu) {
    const layout::View a{address_of(on_host), 1, sizes, strides}, b{address_of(on_gpu), 1, sizes, dense};
    return layout::HostDeviceCopy(is_upload ? b : a, is_upload ? a : b, {}, is_upload).in_gpu_order();
  };
  Bytes expected_host = host, expected_gpu = gpu;
  copy_by_element(copy_between(expected_host, expected_gpu).as_copy());

  std::atomic<int> until_failure = below(4) == 0 ? 1 + below(30) : INT_MAX;
  const std::thread::id caller = std::this_thread::get_id();
  const auto step = [&] {
    const bool is_helper = std::this_thread::get_id() != caller;
    pieces_by_helpers.fetch_add(is_helper, std::memory_order_relaxed);
    // Relaxed, so that the test adds no order of its own between the threads.
    if (until_failure.fetch_sub(1, std::memory_order_relaxed) != 1) return;
    failures_in_helpers.fetch_add(is_helper, std::memory_order_relaxed);
    throw std::range_error("planted");
  };
  void* const stream = &staging;
  const launch::Pipeline pipeline{
      .staging = address_of(staging),
      .chunking = {.width = 1,
                   .cpu_casting = {},
                   .gpu_casting = {},
                   .chunk_bytes = 256 << below(7),
                   .piece_bytes = 64 << below(7),
                   .threads = static_cast<int>(1 + below(6))},
      .queue =
          [&](const layout::HostDeviceCopy& chunk) {
            REQUIRE(std::this_thread::get_id() == caller && chunk.is_flat());
            step();
            for_each_dma_copy(chunk, [&](const auto& copy) { return queue_dma_copy(*driver, copy, stream); });
          },
      .copy_elements =
          [&](const layout::Copy& piece) {
            REQUIRE(piece.dims.count() <= 200);
            step();
            std::this_thread::yield();  // so that the others get some, on however few cores
            copy_by_element(piece);
          },
      .most_elements = 200};
  try {
    pipeline.run(copy_between(host, gpu), *driver, stream);
    REQUIRE(until_failure > 0 && host == expected_host && gpu == expected_gpu);
  } catch (const std::range_error&) {
    REQUIRE(until_failure <= 0);
  }
  std::ranges::fill(host, 0);  // a race, if a helper is still at it
  launch::Event(*driver, stream).wait();
}

void check_copies(int callers, int copies) {
  std::vector<std::jthread> threads;
  for (int seed = 0; seed < callers; ++seed) {
    threads.emplace_back([=] {
      std::mt19937 random(callers * 100 + seed);
      Bytes staging(launch::Pipeline::kStagingBytes);
      for (int i = 0; i < copies; ++i) check_copy(random, staging);
    });
  }
}

// Every helper is stuck in another caller's task, as it would be without a core.
void check_that_the_caller_finishes_alone() {
  constexpr int kThreads = 4;
  std::atomic<int> stuck = 0;
  std::atomic<bool> is_released = false;
  std::jthread other([&] {
    cpu::Team team(kThreads, [&, caller = std::this_thread::get_id()](int, int) {
      if (std::this_thread::get_id() == caller) return;
      for (++stuck; !is_released;) std::this_thread::yield();
    });
    team.offer(0, INT_MAX);
    while (stuck < kThreads - 1) team.work();
  });
  while (stuck < kThreads - 1) std::this_thread::yield();
  int done = 0;
  cpu::Team team(kThreads, [&](int, int) { ++done; });
  team.offer(0, 100);
  while (team.work()) continue;
  REQUIRE(team.is_done(0) && done == 100);
  is_released = true;
}

void check_quotas(const std::filesystem::path& folder) {
  int count = 0;
  const auto cores_with = [&](std::vector<std::pair<std::string, std::string>> files) {
    const std::filesystem::path root = folder / std::to_string(++count);
    for (const auto& [name, text] : files) {
      const std::filesystem::path path = root / (name.empty() ? "proc/self/cgroup" : "sys/fs/cgroup/" + name);
      std::filesystem::create_directories(path.parent_path());
      std::ofstream(path) << text << '\n';
    }
    return cpu::cores_in_quota(root);
  };
  REQUIRE(cores_with({}) == INT_MAX);
  REQUIRE(cores_with({{"", "0::/"}, {"cpu.max", "max 100000"}}) == INT_MAX);
  REQUIRE(cores_with({{"", "0::/"}, {"cpu.max", "250000 100000"}}) == 2);
  REQUIRE(cores_with({{"", "0::/"}, {"cpu.max", "50000 100000"}}) == 1);
  REQUIRE(cores_with({{"", "0::/a/b:c"}, {"a/cpu.max", "300000 100000"}, {"a/b:c/cpu.max", "800000 100000"}}) == 3);
  REQUIRE(cores_with({{"", "0::/a/b:c"}, {"a/cpu.max", "max 100000"}, {"a/b:c/cpu.max", "800000 100000"}}) == 8);
  const std::string version_1 = "5:cpuset:/other\n4:cpu,cpuacct:/docker/unseen\n0::/";
  const std::pair<std::string, std::string> period{"cpu/cpu.cfs_period_us", "100000"};
  REQUIRE(cores_with({{"", version_1}, {"cpu/cpu.cfs_quota_us", "400000"}, period}) == 4);
  REQUIRE(cores_with({{"", version_1}, {"cpu/cpu.cfs_quota_us", "-1"}, period}) == INT_MAX);
}

}  // namespace

int main(int, char** arguments) {
  driver = launch::driver_in(arguments[1]);
  check_quotas(arguments[2]);
  check_copies(1, 500);
  check_copies(10, 40);  // more than the helpers serve at once
  check_that_the_caller_finishes_alone();
  REQUIRE(pieces_by_helpers > 0 && failures_in_helpers > 0);
  std::printf("helpers copied %d pieces\n", pieces_by_helpers.load());
}
