#include "dispatch/op_choice.h"

#include <c10/util/env.h>
#include <torch/csrc/jit/frontend/edit_distance.h>

#include <ranges>
#include <set>
#include <sstream>

#include "ops/common/declaration.h"

namespace gemscopy::dispatch {
namespace {

// What users call, and the ops that it comes down to.
const std::map<std::string_view, std::string_view> kServedThrough{
    {"stack", "cat"},
    {"hstack", "cat"},
    {"vstack", "cat"},
    {"concat", "cat"},
    {"concatenate", "cat"},
    {"contiguous", "clone"},
    {"reshape", "clone"},
    {"pixel_shuffle", "clone"},
    {"to", "_to_copy and copy_"},
    {"cpu", "copy_"},
    {"cuda", "copy_"},
    {"repeat", "copy_"},
    {"zeros", "zero_"},
    {"zeros_like", "zero_"},
    {"ones", "fill_"},
    {"ones_like", "fill_"},
    {"full", "fill_"},
    {"full_like", "fill_"},
    {"pad", "constant_pad_nd, reflection_pad2d and the like"},
    {"rot90", "flip"},
    {"interpolate", "upsample_nearest2d and the like"},
    {"unfold", "im2col"},
    {"fold", "col2im"},
    {"embedding_backward", "embedding_dense_backward"},
    {"embedding_bag", "_embedding_bag_dense_backward"},
    {"take_along_dim", "gather"},
    {"one_hot", "scatter_"},
    {"argwhere", "nonzero"},
    {"to_padded_tensor", "_jagged_to_padded_dense_forward"},
};

// What all of an op's forms and spellings have in common: "torch.ops.aten.Masked_Fill_.Scalar" gives "masked_fill".
std::string stem_of(std::string name) {
  std::ranges::transform(name, name.begin(),
                         [](unsigned char letter) { return letter == '-' ? '_' : std::tolower(letter); });
  for (const std::string_view prefix : {"torch.", "ops.", "nn.", "functional.", "f.", "tensor.", "aten::", "aten."}) {
    if (name.starts_with(prefix)) name.erase(0, prefix.size());
  }
  name = ops::without_overload(name);
  name.erase(name.find_last_not_of('_') + 1).erase(0, name.find_first_not_of('_'));
  return name == "index_put_impl" ? "index_put" : name;
}

// The stem of each op that the override serves, by its name.
const std::map<std::string, std::string>& stems() {
  static const auto& all = *new std::map<std::string, std::string>([] {
    std::map<std::string, std::string> found{{kHost, kHost}};
    for (const ops::Declaration& op : ops::declarations()) {
      if (op.has_override()) found[ops::without_overload(op.name)] = stem_of(op.name);
    }
    return found;
  }());
  return all;
}

std::string why_unknown(const std::string& stem) {
  const auto through = kServedThrough.find(stem);
  if (through != kServedThrough.end()) return c10::str("is served through ", through->second);
  const auto distance_of = [&](const auto& op) {
    return torch::jit::ComputeEditDistance(stem.c_str(), op.second.c_str(), 0);
  };
  const auto nearest = std::ranges::min_element(stems(), {}, distance_of);
  if (distance_of(*nearest) <= std::max<size_t>(2, stem.size() / 3))
    return c10::str("is no op's name. The nearest is '", nearest->first, "'");
  return "the override does not serve. While it is on, enabled_ops() lists those that it does";
}

// One text may hold several names, also as Python prints a list.
std::set<std::string> stems_in(const std::vector<std::string>& texts, const char* argument) {
  std::string text = c10::Join(" ", texts);
  std::ranges::replace_if(
      text, [](char one) { return std::string_view(",;[]()'\"").find(one) != std::string_view::npos; }, ' ');
  std::istringstream words(text);
  std::set<std::string> found;
  for (std::string name; words >> name;) {
    const std::string stem = stem_of(name);
    if (std::ranges::count(std::views::values(stems()), stem) == 0)
      C10_THROW_ERROR(ValueError, c10::str("gemscopy: ", argument, " holds '", name, "', which ", why_unknown(stem)));
    found.insert(stem);
  }
  return found;
}

}  // namespace

std::map<std::string, ops::Serving> ops_of(const OpChoice& choice) {
  const std::set<std::string> only = stems_in(choice.only.value_or(std::vector<std::string>()), "only");
  const std::set<std::string> excluded = stems_in(choice.exclude, "exclude");
  std::map<std::string, ops::Serving> chosen;
  for (const ops::Declaration& op : ops::declarations()) {
    if (!op.has_override()) continue;
    const auto& [name, stem] = *stems().find(ops::without_overload(op.name));
    const bool is_wanted = !choice.only || only.contains(stem);
    const bool takes_host_copies =
        op.has_host_copies && !excluded.contains(kHost) && (is_wanted || only.contains(kHost));
    if (!excluded.contains(stem) && (is_wanted || takes_host_copies)) chosen[name] = {is_wanted, takes_host_copies};
  }
  return chosen;
}

std::vector<std::string> names_of(const OpChoice& choice) {
  std::map<std::string, ops::Serving> chosen = ops_of(choice);
  std::set<std::string> names;
  for (const auto& [name, serving] : chosen) {
    if (serving.on_gpu) names.insert(name);
  }
  const auto serves_host_copies = [&](const ops::Declaration& op) {
    return !op.has_host_copies || chosen[ops::without_overload(op.name)].host_copies;
  };
  if (std::ranges::all_of(ops::declarations(), serves_host_copies)) names.insert(kHost);
  return {names.begin(), names.end()};
}

std::optional<OpChoice> choice_of_environment() {
  const OpChoice choice{.exclude = {c10::utils::get_env("GEMSCOPY_EXCLUDE").value_or("")}};
  try {
    stems_in(choice.exclude, "GEMSCOPY_EXCLUDE");
  } catch (const c10::ValueError& error) {
    TORCH_WARN(error.msg(), ". The override stays off.");
    return std::nullopt;
  }
  return choice;
}

}  // namespace gemscopy::dispatch
