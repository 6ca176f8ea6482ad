// gemscopy's C++ API. Each op behaves as the aten function of the same name, and goes through the dispatcher.
#pragma once

#include <ATen/core/Tensor.h>

#include <cstdint>
#include <map>
#include <optional>
#include <string>
#include <vector>

#pragma GCC visibility push(default)
namespace gemscopy {

at::Tensor as_strided_copy(const at::Tensor& self, at::IntArrayRef size, at::IntArrayRef stride,
                           std::optional<int64_t> storage_offset = std::nullopt);
at::Tensor& as_strided_copy_out(at::Tensor& out, const at::Tensor& self, at::IntArrayRef size, at::IntArrayRef stride,
                                std::optional<int64_t> storage_offset = std::nullopt);

at::Tensor& copy_(at::Tensor& self, const at::Tensor& src, bool non_blocking = false);
at::Tensor copy(const at::Tensor& self, const at::Tensor& src, bool non_blocking = false);
void foreach_copy_(at::TensorList self, at::TensorList src, bool non_blocking = false);

at::Tensor clone(const at::Tensor& self, std::optional<at::MemoryFormat> memory_format = std::nullopt);
at::Tensor lift_fresh_copy(const at::Tensor& self);
at::Tensor& lift_fresh_copy_out(at::Tensor& out, const at::Tensor& self);

at::Tensor zero(const at::Tensor& self);
at::Tensor& zero_out(at::Tensor& out, const at::Tensor& self);
at::Tensor& zero_(at::Tensor& self);
at::Tensor fill(const at::Tensor& self, const at::Scalar& value);
at::Tensor& fill_(at::Tensor& self, const at::Scalar& value);

std::vector<at::Tensor> split_with_sizes_copy(const at::Tensor& self, at::IntArrayRef split_sizes, int64_t dim = 0);
void split_with_sizes_copy_out(at::TensorList out, const at::Tensor& self, at::IntArrayRef split_sizes,
                               int64_t dim = 0);

at::Tensor cat(at::TensorList tensors, int64_t dim = 0);
at::Tensor& cat_out(at::Tensor& out, at::TensorList tensors, int64_t dim = 0);
at::Tensor stack(at::TensorList tensors, int64_t dim = 0);

// Makes aten's own CUDA copies and fills run on gemscopy's kernels, for the whole process. Any thread
// may switch at any time. It leaves out the ops in GEMSCOPY_EXCLUDE; an unknown one there warns, and the
// override is then off.
void enable();
void disable();
bool is_enabled();

// Ops by aten's names, such as "cat", each with all its forms: those of `only`, or else all, less those of `exclude`.
// "host" names the copies between the host and a GPU, which are also calls of "copy_" and "_foreach_copy_".
struct OpChoice {
  std::optional<std::vector<std::string>> only = std::nullopt;
  std::vector<std::string> exclude = {};
};
// As `enable`, for these ops alone. An unknown name raises c10::ValueError, and changes nothing.
void enable_ops(const OpChoice& choice);
// Nothing while the override is off.
std::optional<std::vector<std::string>> enabled_ops();

namespace detail {
std::optional<OpChoice> current_choice();
}

// Enables the override for its lifetime, then restores the earlier state and choice of ops. These nest.
class OverrideGuard {
 public:
  OverrideGuard() { enable(); }
  explicit OverrideGuard(const OpChoice& choice) { enable_ops(choice); }
  OverrideGuard(const OverrideGuard&) = delete;
  OverrideGuard& operator=(const OverrideGuard&) = delete;
  ~OverrideGuard() { earlier_ ? enable_ops(*earlier_) : disable(); }

 private:
  std::optional<OpChoice> earlier_ = detail::current_choice();
};

// The normal form of `copy_(dst, src)` and its launches, or why it falls back. Needs no GPU.
std::string explain(const at::Tensor& dst, const at::Tensor& src);

// Counts since the process started, or since `reset_stats`. The maps hold only what has happened.
struct Stats {
  uint64_t launches = 0;
  std::map<std::string, uint64_t> kernels;    // launches by kernel
  std::map<std::string, uint64_t> fallbacks;  // work handed to aten, by reason
};
Stats stats();
// The calls that the override served, and those of the named ops, by op.
std::map<std::string, uint64_t> calls_by_op();
void reset_stats();

}  // namespace gemscopy
#pragma GCC visibility pop
