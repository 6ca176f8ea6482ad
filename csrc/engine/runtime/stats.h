// Counts launches, and the work that goes to aten.
#pragma once

#include <c10/core/impl/LocalDispatchKeySet.h>

#include <atomic>
#include <map>

#include "engine/runtime/declined.h"
#include "plan/variants.h"

namespace gemscopy::engine {

const char* name_of(Reason reason);
void count_launch(const plan::Variant& variant);
void count_dma_copies(int64_t count);
void count_fallback(Reason reason);
// The reason that this thread has counted last, once.
Obstacle take_last_fallback();

using Counter = std::atomic<uint64_t>;
Counter& calls_of(const std::string& op);
void count_call(Counter& calls, int change = 1);

// While it lives, nothing that this thread does is counted or profiled.
class Uncounted {
 public:
  Uncounted();
  Uncounted(const Uncounted&) = delete;
  ~Uncounted();

  static bool is_active();

 private:
  bool was_active_;
};

// While it lives, the override hands all of this thread's calls to aten.
class ByAten {
 public:
  ByAten();
  ByAten(const ByAten&) = delete;
  ~ByAten();

  static bool is_active();

 private:
  bool was_active_;
};

// Counts one fallback. While it lives, the calls that aten makes for it do not count as further ones.
class Counted {
 public:
  explicit Counted(Reason reason);
  Counted(const Counted&) = delete;
  ~Counted();

  // Whether aten runs those calls itself. A dry run would leave it to read indices that were never copied.
  static inline bool keeps_nested_calls = false;

 private:
  bool was_counted_;
};

// As Counted, and aten keeps to its own kernels, without autograd or version bumps.
class Fallback {
 public:
  explicit Fallback(Reason reason) : counted_(reason) {}

 private:
  Counted counted_;
  c10::impl::ExcludeDispatchKeyGuard below_autograd_{c10::autograd_dispatch_keyset_with_ADInplaceOrView};
  ByAten by_aten_;
};

}  // namespace gemscopy::engine
