// What every job has, so that planning, forcing, tuning and explaining are written once.
//
// Note [Jobs]
// A job describes some work in addresses, sizes and strides, and adds the launches for it to a plan. It has:
//   kName        its name in explanations, and before the dot in the names of its thresholds and choices
//   Thresholds   its tuned numbers. They may make a job slow, but never wrong
//   choices()    the ways to do it, which the tests and the tuner force wherever they are possible
//   add_best()   its rules, which take the way that the thresholds call the fastest
//   describe()   ends the line that starts with its name in an explanation
// A job sees only its own thresholds. It hands work of another kind to that job, by `plan.add(OtherJob{...})`.
#pragma once

#include <ostream>

#include "layout/cut.h"
#include "plan/plan.h"

namespace gemscopy::plan {

template <class Job>
struct Choice {
  const char* name;
  // False if the job cannot be done that way. The launches that it has added by then are dropped.
  bool (*add)(const Job& job, const typename Job::Thresholds& tuned, Plan& plan);
};

// What a threshold grows with. The last four are sizes of a job, so that dividing them all plans it as a larger one.
enum class Scaling { kFixed, kSize, kSms, kCache, kBandwidth };

template <class... Groups>
struct ThresholdGroups : Groups... {
  void for_each([[maybe_unused]] const auto& visit) { (Groups::for_each(visit), ...); }
};

// Makes a struct of the rows X(name, Scaling, value on the H100) of GEMSCOPY_LIST. Further arguments name the groups of
// thresholds that shared code reads: each job has its own values for those too.
// Sizes and lengths count elements unless their name says bytes.
#define GEMSCOPY_THRESHOLDS(Name, ...)                     \
  struct Name : ThresholdGroups<__VA_ARGS__> {             \
    GEMSCOPY_LIST(GEMSCOPY_MEMBER)                         \
    void for_each(const auto& visit) {                     \
      plan::ThresholdGroups<__VA_ARGS__>::for_each(visit); \
      GEMSCOPY_LIST(GEMSCOPY_VISIT)                        \
    }                                                      \
  }
#define GEMSCOPY_MEMBER(name, scaling, value) double name = value;
#define GEMSCOPY_VISIT(name, scaling, value) visit(#name, Scaling::scaling, name);

}  // namespace gemscopy::plan
