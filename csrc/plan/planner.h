// Turns copies, fills, remaps and lists into plans. Sources and destinations must not overlap, unless a copy is in
// place.
#pragma once

#include <string_view>

#include "plan/families/batch.h"

namespace gemscopy::plan {

Plan plan_copy(const Copy& copy, const Thresholds& tuned);

// The bytes of one element; those past its width are ignored.
using ElementBytes = std::array<uint8_t, kVectorBytes>;

Pattern pattern_of(const ElementBytes& element, int width);

Plan plan_fill(const View& dst, const ElementBytes& element, const Thresholds& tuned);

bool can_remap(const Remap& remap);
Plan plan_remap(const Remap& remap, const Pattern& constant, const Thresholds& tuned);

// Packs copies into few launches. They may run in any order, so none may write what another reads or writes.
class ListPlanner {
 public:
  explicit ListPlanner(const Thresholds& tuned) : tuned_(tuned) {}
  ListPlanner(const ListPlanner&) = delete;

  void add(const Copy& copy);
  const Plan& finish();

 private:
  const Thresholds& tuned_;
  Plan plan_;
  Table raw_{false, plan_}, casts_{true, plan_};
  std::optional<Copy> first_;  // held back: a copy that stays alone runs faster on its own family
  bool is_shared_ = false;
};

// A family, as the tuner and the tests can force it.
struct Choice {
  std::string_view name;
  bool (*add)(const Copy& copy, const Thresholds& tuned, Plan& plan);
};

std::span<const Choice> all_choices();
// Nothing if that family cannot run the copy.
std::optional<Plan> plan_forced(const Copy& copy, const Choice& choice, const Thresholds& tuned);

}  // namespace gemscopy::plan
