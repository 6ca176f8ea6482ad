// Why aten does some work, and not we. docs/fallbacks.md explains each reason.
#pragma once

#include <optional>

namespace gemscopy::plan {

enum class Reason {
  kNotCuda,
  kCrossDevice,
  kTensorKind,
  kConjOrNeg,
  kDtype,
  kMisaligned,
  kNoDriver,
  kDriverTooOld,
  kNoCode,
  kLoadFailed,
  kCompiler,
  kVmap,
  kInvalid,
  kForeignMemory,
  kTorchVersion,
  kLayout,
  kNotFaster,
  kOverlap,
  kMaskIndex,
  kMaxMode,
  kDeterministic,
  kGraphCapture,
  kNoStaging,
  kTooSmall,
  kWouldWait,
  kExcluded,
  kNoMemory,
  kCount,
};

// The reason not to start a job, or nothing.
using Obstacle = std::optional<Reason>;

}  // namespace gemscopy::plan
