#include "dispatch/op_choice.h"

#include <c10/util/env.h>

#include <iterator>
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
    {"copy", "copy_"},
    {"repeat", "copy_"},
    {"foreach_copy_", "_foreach_copy_"},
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
    {"take_along_dim", "gather"},
    {"index_put", "_index_put_impl_"},
    {"index_put_", "_index_put_impl_"},
    {"index_fill", "index_fill_"},
    {"one_hot", "scatter_"},
};

std::set<std::string> known_names() {
  std::set<std::string> names{kHost};
  for (const ops::Declaration& op : ops::declarations()) {
    if (op.stand_in != nullptr) names.insert(ops::without_overload(op.name));
  }
  return names;
}

void check_known(const std::string& name, const char* argument, const std::set<std::string>& known) {
  if (known.contains(name)) return;
  const auto through = kServedThrough.find(name);
  const std::string why =
      through != kServedThrough.end() ? c10::str("is served through ", through->second) : "the override does not serve";
  C10_THROW_ERROR(ValueError, c10::str("gemscopy: ", argument, " holds '", name, "', which ", why,
                                       ". The known ops are ", c10::Join(", ", known)));
}

}  // namespace

std::map<std::string, ops::Serving> ops_of(const OpChoice& choice) {
  const std::set<std::string> known = known_names(), excluded(choice.exclude.begin(), choice.exclude.end());
  const std::set<std::string> wanted = choice.only ? std::set(choice.only->begin(), choice.only->end()) : known;
  for (const std::string& name : wanted) check_known(name, "only", known);
  for (const std::string& name : excluded) check_known(name, "exclude", known);
  std::map<std::string, ops::Serving> chosen;
  for (const ops::Declaration& op : ops::declarations()) {
    const std::string name = ops::without_overload(op.name);
    if (op.stand_in == nullptr || excluded.contains(name)) continue;
    const ops::Serving serving{wanted.contains(name), op.has_host_copies && !excluded.contains(kHost) &&
                                                          (wanted.contains(name) || wanted.contains(kHost))};
    if (serving.any()) chosen[name] = serving;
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
  std::string text = c10::utils::get_env("GEMSCOPY_EXCLUDE").value_or("");
  std::ranges::replace(text, ',', ' ');
  std::istringstream words(text);
  OpChoice choice{.exclude = {std::istream_iterator<std::string>(words), {}}};
  try {
    for (const std::string& name : choice.exclude) check_known(name, "GEMSCOPY_EXCLUDE", known_names());
  } catch (const c10::ValueError& error) {
    TORCH_WARN(error.msg(), ". The override stays off.");
    return std::nullopt;
  }
  return choice;
}

}  // namespace gemscopy::dispatch
