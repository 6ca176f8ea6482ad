// Finds the line of Python behind a call, quickly enough for the profiler to ask at each. The GIL guards all of this.
#pragma once

#include <ATen/SequenceNumber.h>
#include <ATen/record_function.h>
#include <torch/csrc/autograd/function.h>
#include <torch/csrc/utils/pybind.h>

// After Python.h, which this needs.
#include <frameobject.h>

#include <atomic>
#include <unordered_map>

namespace gemscopy::python {

struct Line {
  PyCodeObject* code = nullptr;  // which Lines keeps alive
  int number = 0;

  py::object to_python() const {
    return code == nullptr ? py::object(py::none()) : py::make_tuple(py::handle(code->co_filename), number);
  }
};

// The innermost line of the user's own code, and that of the library through which it made the call.
struct Origin {
  Line own, library;
  bool is_backward = false;  // then these are the lines of the forward pass

  size_t hash() const { return c10::get_hash(own.code, own.number, library.code, library.number, is_backward); }
};

// Note [Forward lines]
// A backward pass has no frames of Python, but autograd says which node runs. So a callback after each op notes the
// line that has made a node, under its sequence number. The callback slows every op a little, so it sleeps once a long
// run of them has made none.
class Lines {
 public:
  // Never freed, since Python may have gone by then.
  static Lines& only() {
    static auto& lines = *new Lines();
    return lines;
  }

  // These say how the names of files start that belong to torch or gemscopy, and to other libraries.
  void start(std::vector<std::string> framework, std::vector<std::string> libraries) {
    framework_ = std::move(framework);
    libraries_ = std::move(libraries);
    nodes_.resize(kMostNodes);
    if (callback_ == 0)
      callback_ =
          at::addGlobalCallback(at::RecordFunctionCallback(nullptr, after_op).scopes({at::RecordScope::FUNCTION}));
    wake();
  }

  void stop() {
    if (callback_ != 0) at::removeCallback(callback_.exchange(0));
    nodes_ = {};
    owners_.clear();
  }

  void wake() {
    idle_ops_ = 0;
    if (is_asleep_.exchange(false) && callback_ != 0) at::reenableCallback(callback_);
  }

  Origin of_this_call() {
    const auto node = torch::autograd::get_current_node();
    if (!node) return of_frames();
    wake();
    // A checkpoint repeats its forward pass inside the backward one.
    if (const Origin again = at::GradMode::is_enabled() ? of_frames() : Origin(); again.own.code != nullptr)
      return again;
    Origin origin{{}, {}, true};
    if (nodes_.empty()) return origin;
    const Node& made = node_at(node->thread_id(), node->sequence_nr());
    if (made.thread == node->thread_id() && made.sequence == node->sequence_nr()) origin = made.origin;
    origin.is_backward = true;
    return origin;
  }

 private:
  static constexpr size_t kMostNodes = 1 << 17;
  static constexpr int kMostIdleOps = 5000;

  enum Owner { kFramework, kLibrary, kUser };

  struct Node {
    uint64_t thread = 0, sequence = 0;
    Origin origin;
  };

  static void after_op(const at::RecordFunction& op, at::ObserverContext*) {
    thread_local uint64_t noted = 0;
    Lines& lines = only();
    const uint64_t next = at::sequence_number::peek();
    if (op.seqNr() < 0 || next <= std::max<uint64_t>(op.seqNr(), noted)) {
      if (++lines.idle_ops_ != kMostIdleOps || lines.callback_ == 0) return;
      at::disableCallback(lines.callback_);
      lines.is_asleep_ = true;
      return;
    }
    const uint64_t first = std::max<uint64_t>(op.seqNr(), std::exchange(noted, next));
    if (PyGILState_GetThisThreadState() == nullptr) return;
    const py::gil_scoped_acquire gil;
    const py::error_scope pending;
    lines.wake();
    const Origin origin = lines.of_frames();
    const uint64_t thread = at::RecordFunction::currentThreadId();
    for (uint64_t sequence = first; sequence < next && !lines.nodes_.empty(); ++sequence)
      lines.node_at(thread, sequence) = {thread, sequence, origin};
  }

  Node& node_at(uint64_t thread, uint64_t sequence) {
    return nodes_[(c10::twang_mix64(thread) + sequence) % kMostNodes];
  }

  Origin of_frames() {
    Origin origin;
    auto frame = py::reinterpret_borrow<py::object>(reinterpret_cast<PyObject*>(PyEval_GetFrame()));
    while (frame) {
      const auto raw = reinterpret_cast<PyFrameObject*>(frame.ptr());
      const auto code = py::reinterpret_steal<py::object>(reinterpret_cast<PyObject*>(PyFrame_GetCode(raw)));
      const Owner owner = owner_of(code);
      Line& line = owner == kUser ? origin.own : origin.library;
      if (owner != kFramework && line.code == nullptr)
        line = {reinterpret_cast<PyCodeObject*>(code.ptr()), PyFrame_GetLineNumber(raw)};
      if (owner == kUser) break;
      frame = py::reinterpret_steal<py::object>(reinterpret_cast<PyObject*>(PyFrame_GetBack(raw)));
    }
    return origin;
  }

  Owner owner_of(const py::object& code) {
    auto [entry, is_new] = owners_.try_emplace(code.ptr(), code, kUser);
    Owner& owner = entry->second.second;
    if (!is_new) return owner;
    const auto bytes = py::reinterpret_steal<py::bytes>(
        PyUnicode_EncodeFSDefault(reinterpret_cast<PyCodeObject*>(code.ptr())->co_filename));
    const std::string_view file = bytes ? std::string_view(bytes) : "";
    const auto holds_file = [&](const std::string& folder) { return file.starts_with(folder); };
    if (std::ranges::any_of(libraries_, holds_file) || file.find("-packages") != file.npos) owner = kLibrary;
    if (std::ranges::any_of(framework_, holds_file)) owner = kFramework;
    return owner;
  }

  std::vector<std::string> framework_, libraries_;
  std::unordered_map<PyObject*, std::pair<py::object, Owner>> owners_;
  std::vector<Node> nodes_;
  std::atomic<at::CallbackHandle> callback_ = 0;
  std::atomic<int> idle_ops_ = 0;
  std::atomic<bool> is_asleep_ = false;
};

}  // namespace gemscopy::python
