// The stand-in driver's streams, events and memory.
#include <cstdint>
#include <cstdlib>
#include <cstring>
#include <deque>
#include <functional>
#include <map>
#include <mutex>
#include <string>
#include <utility>

int setting(const char* name, int otherwise);

namespace {

struct Stream {
  std::deque<std::function<void()>> work;
  int64_t done = 0;

  void run_until(int64_t count) {
    for (; done < count; ++done, work.pop_front()) work.front()();
  }
  int64_t queued() const { return done + work.size(); }
};

struct Event {
  Stream* stream;
  int64_t position;
};

struct Range {
  uint64_t end;
  int kind;
};

struct Side {
  size_t x, y;
  int memory_type;
  void* host;
  char* address;
  void* array;
  size_t pitch;
};

struct PitchedCopy {
  Side src, dst;
  size_t row_bytes, rows;
};

enum Kind { kPageable, kPinned, kReadOnly };

constexpr int kInvalidValue = 1, kNotReady = 600, kForbiddenInCapture = 900, kRelaxed = 2;

using Lock = std::lock_guard<std::recursive_mutex>;
std::recursive_mutex state;
thread_local int capture_mode = 0;
auto& streams = *new std::map<void*, Stream>();
auto& ranges = *new std::map<uint64_t, Range>();
void (*run_kernel)(const char* name, unsigned programs, const char* block, size_t bytes) = nullptr;

// A held stream runs nothing until somebody waits for it.
int queue(void* handle, std::function<void()> work) {
  const Lock lock(state);
  Stream& stream = streams[handle];
  stream.work.push_back(std::move(work));
  if (!setting("STAND_IN_HOLDS", 0)) stream.run_until(stream.queued());
  return 0;
}

}  // namespace

int queue_kernel(const char* name, unsigned programs, void* stream, std::string block) {
  return run_kernel ? queue(stream, [=] { run_kernel(name, programs, block.data(), block.size()); }) : 0;
}

extern "C" {

void stand_in_run_kernels_by(decltype(run_kernel) function) { run_kernel = function; }

void stand_in_declare(uint64_t begin, uint64_t end, int kind) {
  const Lock lock(state);
  ranges[begin] = {end, kind};
}

void stand_in_forget(uint64_t begin) {
  const Lock lock(state);
  ranges.erase(begin);
}

int stand_in_waiting_work() {
  const Lock lock(state);
  int count = 0;
  for (const auto& [_, stream] : streams) count += stream.work.size();
  return count;
}

void stand_in_finish() {
  const Lock lock(state);
  for (auto& [_, stream] : streams) stream.run_until(stream.queued());
}

// Whether a call that allocates or waits would spoil the capture that another thread is making.
int stand_in_spoils_capture() { return setting("STAND_IN_OTHER_THREAD_CAPTURES", 0) && capture_mode != kRelaxed; }

int cuThreadExchangeStreamCaptureMode(int* mode) {
  std::swap(*mode, capture_mode);
  return 0;
}

// Memory that no test has declared is the staging.
int cuPointerGetAttributes(unsigned count, const int* attributes, void** values, uint64_t address) {
  const Lock lock(state);
  std::pair<uint64_t, Range> found{0, {UINT64_MAX / 2, setting("STAND_IN_STAGING_KIND", kPinned)}};
  for (const auto& range : ranges)
    found = range.first <= address && address < range.second.end ? decltype(found)(range) : found;
  const auto [begin, range] = found;
  for (unsigned i = 0; i < count && range.kind != kPageable; ++i) {
    if (attributes[i] == 2) *static_cast<unsigned*>(values[i]) = 1;
    if (attributes[i] == 3) *static_cast<uint64_t*>(values[i]) = address;
    if (attributes[i] == 11) *static_cast<uint64_t*>(values[i]) = begin;
    if (attributes[i] == 12) *static_cast<size_t*>(values[i]) = range.end - begin;
    if (attributes[i] == 16) *static_cast<unsigned*>(values[i]) = range.kind == kReadOnly ? 1 : 3;
  }
  return 0;
}

int cuPointerGetAttribute(void* value, int attribute, uint64_t address) {
  return cuPointerGetAttributes(1, &attribute, &value, address);
}

int cuStreamIsCapturing(void*, int* status) {
  *status = setting("STAND_IN_CAPTURES", 0);
  return 0;
}

int cuStreamQuery(void* stream) {
  const Lock lock(state);
  return stand_in_spoils_capture() ? kForbiddenInCapture : streams[stream].work.empty() ? 0 : kNotReady;
}

int cuStreamWaitEvent(void* stream, Event* event, unsigned) {
  return queue(stream, [point = *event] { point.stream->run_until(point.position); });
}

int cuMemcpyAsync(void* dst, const void* src, size_t bytes, void* stream) {
  const int error = setting("STAND_IN_COPY_ERROR", 0);
  return error ? error : queue(stream, [=] { std::memcpy(dst, src, bytes); });
}

int cuMemcpy2DAsync_v2(const PitchedCopy* copy, void* stream) {
  const auto [src, dst, row_bytes, rows] = *copy;
  if (src.pitch < row_bytes || dst.pitch < row_bytes || src.memory_type != 4 || dst.memory_type != 4) std::abort();
  int error = 0;
  for (size_t row = 0; row < rows && !error; ++row)
    error = cuMemcpyAsync(dst.address + row * dst.pitch, src.address + row * src.pitch, row_bytes, stream);
  return error;
}

int cuMemcpyBatchAsync_v2(void** dsts, void** srcs, size_t* sizes, size_t count, const int* attributes, size_t* firsts,
                          size_t kinds, void* stream) {
  if (attributes[0] != 1 || firsts[0] != 0 || kinds != 1) std::abort();
  int error = stream == nullptr ? kInvalidValue : setting("STAND_IN_BATCH_ERROR", 0);
  for (size_t i = 0; i < count && !error; ++i) error = cuMemcpyAsync(dsts[i], srcs[i], sizes[i], stream);
  return error;
}

int cuEventCreate(Event** event, unsigned) {
  *event = new Event();
  return 0;
}

int cuEventRecord(Event* event, void* stream) {
  const Lock lock(state);
  *event = {&streams[stream], streams[stream].queued()};
  return 0;
}

int cuEventQuery(Event* event) {
  const Lock lock(state);
  if (const int error = stand_in_spoils_capture() ? kForbiddenInCapture : setting("STAND_IN_EVENT_ERROR", 0))
    return error;
  return event->stream->done >= event->position ? 0 : kNotReady;
}

int cuEventSynchronize(Event* event) {
  const Lock lock(state);
  if (stand_in_spoils_capture()) return kForbiddenInCapture;
  event->stream->run_until(event->position);
  return 0;
}

int cuEventDestroy_v2(Event* event) {
  delete event;
  return 0;
}
}
