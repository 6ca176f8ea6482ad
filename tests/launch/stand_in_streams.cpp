// The stand-in driver's streams, events and memory. For one thread at a time.
#include <cstdint>
#include <cstdlib>
#include <cstring>
#include <deque>
#include <functional>
#include <map>
#include <string>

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

auto& streams = *new std::map<void*, Stream>();
auto& ranges = *new std::map<uint64_t, Range>();
void (*run_kernel)(const char* name, unsigned programs, const char* block, size_t bytes) = nullptr;

// A held stream runs nothing until somebody waits for it.
int queue(void* handle, std::function<void()> work) {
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
void stand_in_declare(uint64_t begin, uint64_t end, int kind) { ranges[begin] = {end, kind}; }
void stand_in_forget(uint64_t begin) { ranges.erase(begin); }

int stand_in_waiting_work() {
  int count = 0;
  for (const auto& [_, stream] : streams) count += stream.work.size();
  return count;
}

void stand_in_finish() {
  for (auto& [_, stream] : streams) stream.run_until(stream.queued());
}

// Memory that no test has declared is the staging.
int cuPointerGetAttributes(unsigned count, const int* attributes, void** values, uint64_t address) {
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

int cuStreamIsCapturing(void*, int* status) {
  *status = setting("STAND_IN_CAPTURES", 0);
  return 0;
}

int cuStreamQuery(void* stream) { return streams[stream].work.empty() ? 0 : 600; }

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

int cuEventCreate(Event** event, unsigned) {
  *event = new Event();
  return 0;
}

int cuEventRecord(Event* event, void* stream) {
  *event = {&streams[stream], streams[stream].queued()};
  return 0;
}

int cuEventQuery(Event* event) { return event->stream->done >= event->position ? 0 : 600; }

int cuEventSynchronize(Event* event) {
  event->stream->run_until(event->position);
  return 0;
}

int cuEventDestroy_v2(Event* event) {
  delete event;
  return 0;
}
}
