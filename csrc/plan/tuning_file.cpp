#include "plan/tuning_file.h"

#include <map>
#include <sstream>

namespace gemscopy::plan {
namespace {

constexpr double kWidestMove = 8;  // as far as the fuzzer moves a threshold

struct Threshold {
  double usual;
  double* value;
};

std::optional<std::string> read_line(std::string line, const std::map<std::string, Threshold>& thresholds) {
  line.erase(std::min(line.find('#'), line.size()));
  std::ranges::transform(line, line.begin(), [](unsigned char letter) {
    return letter == '=' || letter == ':' ? ' ' : std::tolower(letter);
  });
  std::istringstream words(line);
  words.imbue(std::locale::classic());
  std::string name, rest;
  if (!(words >> name)) return std::nullopt;
  const auto found = thresholds.find(name);
  if (found == thresholds.end()) return "there is no threshold named '" + name + "'";
  const auto [usual, value] = found->second;
  if (!(words >> *value) || words >> rest) return name + " needs one number";
  if (*value >= usual / kWidestMove && *value <= usual * kWidestMove) return std::nullopt;
  std::ostringstream why;
  why << name << " must be from " << usual / kWidestMove << " to " << usual * kWidestMove << ", but is " << *value;
  return why.str();
}

}  // namespace

std::optional<std::string> read_tuning(std::istream& text, Tuning& tuning) {
  Tuning changed = tuning;
  std::map<std::string, Threshold> thresholds;
  changed.for_each_threshold(
      [&](const std::string& name, Scaling, double& value) { thresholds[name] = {value, &value}; });
  std::string line;
  for (int number = 1; std::getline(text, line); ++number) {
    if (line.starts_with("\xEF\xBB\xBF")) line.erase(0, 3);  // which some editors put first
    if (const auto why = read_line(line, thresholds)) return "line " + std::to_string(number) + ": " + *why;
  }
  if (!text.eof()) return "it cannot be read";
  tuning = changed;
  return std::nullopt;
}

}  // namespace gemscopy::plan
