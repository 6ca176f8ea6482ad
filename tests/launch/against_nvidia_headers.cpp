// Compiles only if what we transcribe from CUDA agrees with NVIDIA's headers.
#include <cuda.h>
#include <cupti_activity.h>

#include <array>
#include <cstddef>
#include <string_view>

#include "launch/cupti.h"
#include "launch/driver.h"

using namespace gemscopy::launch;

#define TEXT(x) #x
#define EXPANDED(x) TEXT(x)
#define SAME(ours, theirs) static_assert(static_cast<long>(ours) == static_cast<long>(theirs))
#define SAME_FIELD(Ours, ours, Theirs, theirs)          \
  SAME(offsetof(Ours, ours), offsetof(Theirs, theirs)); \
  SAME(sizeof(std::declval<Ours>().ours), sizeof(Theirs::theirs))

// Integers, enums and pointers travel in the same registers, so their number and widths are what must agree.
template <class... Ours, class... Theirs>
constexpr bool are_called_alike(Driver::Result (*)(Ours...), CUresult (*)(Theirs...)) {
  return std::array<size_t, 16>{sizeof(Ours)...} == std::array<size_t, 16>{sizeof(Theirs)...};
}

SAME(Driver::kSuccess, CUDA_SUCCESS);
SAME(Driver::kInvalidValue, CUDA_ERROR_INVALID_VALUE);
SAME(Driver::kNotReady, CUDA_ERROR_NOT_READY);
SAME(Driver::kEccUncorrectable, CUDA_ERROR_ECC_UNCORRECTABLE);
SAME(Driver::kIllegalAddress, CUDA_ERROR_ILLEGAL_ADDRESS);
SAME(Driver::kRelaxedCapture, CU_STREAM_CAPTURE_MODE_RELAXED);
SAME(Driver::kEagerLoading, CU_MODULE_EAGER_LOADING);
SAME(Driver::kEventWithoutTiming, CU_EVENT_DISABLE_TIMING);
SAME(Driver::kHostMemory, CU_MEMORYTYPE_HOST);
SAME(Driver::kUnifiedMemory, CU_MEMORYTYPE_UNIFIED);
SAME(Driver::kReadOnly, CU_POINTER_ATTRIBUTE_ACCESS_FLAG_READ);
SAME(Driver::kArgumentBuffer, CU_LAUNCH_PARAM_BUFFER_POINTER_AS_INT);
SAME(Driver::kArgumentBytes, CU_LAUNCH_PARAM_BUFFER_SIZE_AS_INT);
SAME(Driver::kMemoryKilohertz, CU_DEVICE_ATTRIBUTE_MEMORY_CLOCK_RATE);
SAME(Driver::kMemoryBusBits, CU_DEVICE_ATTRIBUTE_GLOBAL_MEMORY_BUS_WIDTH);
SAME(Driver::kSmCount, CU_DEVICE_ATTRIBUTE_MULTIPROCESSOR_COUNT);
SAME(Driver::kCacheBytes, CU_DEVICE_ATTRIBUTE_L2_CACHE_SIZE);
SAME(Driver::kCapabilityMajor, CU_DEVICE_ATTRIBUTE_COMPUTE_CAPABILITY_MAJOR);
SAME(Driver::kCapabilityMinor, CU_DEVICE_ATTRIBUTE_COMPUTE_CAPABILITY_MINOR);
SAME(Driver::kIntegrated, CU_DEVICE_ATTRIBUTE_INTEGRATED);
SAME(Driver::kUsesHostPageTables, CU_DEVICE_ATTRIBUTE_PAGEABLE_MEMORY_ACCESS_USES_HOST_PAGE_TABLES);
SAME(Driver::kMemoryType, CU_POINTER_ATTRIBUTE_MEMORY_TYPE);
SAME(Driver::kDeviceAddress, CU_POINTER_ATTRIBUTE_DEVICE_POINTER);
SAME(Driver::kIsManaged, CU_POINTER_ATTRIBUTE_IS_MANAGED);
SAME(Driver::kRangeStart, CU_POINTER_ATTRIBUTE_RANGE_START_ADDR);
SAME(Driver::kRangeBytes, CU_POINTER_ATTRIBUTE_RANGE_SIZE);
SAME(Driver::kAccess, CU_POINTER_ATTRIBUTE_ACCESS_FLAGS);
SAME(Driver::kPerThreadStream, 0x2);
static_assert(std::string_view(EXPANDED(CU_STREAM_PER_THREAD)) == "((CUstream)0x2)");

SAME(sizeof(Driver::PitchedCopy), sizeof(CUDA_MEMCPY2D));
SAME_FIELD(Driver::PitchedCopy, src.x, CUDA_MEMCPY2D, srcXInBytes);
SAME_FIELD(Driver::PitchedCopy, src.y, CUDA_MEMCPY2D, srcY);
SAME_FIELD(Driver::PitchedCopy, src.memory_type, CUDA_MEMCPY2D, srcMemoryType);
SAME_FIELD(Driver::PitchedCopy, src.host, CUDA_MEMCPY2D, srcHost);
SAME_FIELD(Driver::PitchedCopy, src.address, CUDA_MEMCPY2D, srcDevice);
SAME_FIELD(Driver::PitchedCopy, src.array, CUDA_MEMCPY2D, srcArray);
SAME_FIELD(Driver::PitchedCopy, src.pitch, CUDA_MEMCPY2D, srcPitch);
SAME_FIELD(Driver::PitchedCopy, dst.x, CUDA_MEMCPY2D, dstXInBytes);
SAME_FIELD(Driver::PitchedCopy, dst.y, CUDA_MEMCPY2D, dstY);
SAME_FIELD(Driver::PitchedCopy, dst.memory_type, CUDA_MEMCPY2D, dstMemoryType);
SAME_FIELD(Driver::PitchedCopy, dst.host, CUDA_MEMCPY2D, dstHost);
SAME_FIELD(Driver::PitchedCopy, dst.address, CUDA_MEMCPY2D, dstDevice);
SAME_FIELD(Driver::PitchedCopy, dst.array, CUDA_MEMCPY2D, dstArray);
SAME_FIELD(Driver::PitchedCopy, dst.pitch, CUDA_MEMCPY2D, dstPitch);
SAME_FIELD(Driver::PitchedCopy, row_bytes, CUDA_MEMCPY2D, WidthInBytes);
SAME_FIELD(Driver::PitchedCopy, rows, CUDA_MEMCPY2D, Height);

SAME(sizeof(Driver::BatchAttributes), sizeof(CUmemcpyAttributes));
SAME_FIELD(Driver::BatchAttributes, source_order, CUmemcpyAttributes, srcAccessOrder);
SAME_FIELD(Driver::BatchAttributes, flags, CUmemcpyAttributes, flags);
SAME(Driver::BatchAttributes().source_order, CU_MEMCPY_SRC_ACCESS_ORDER_STREAM);
SAME(Driver::BatchAttributes().flags, CU_MEMCPY_FLAG_PREFER_OVERLAP_WITH_COMPUTE);

SAME(kMemcpy, CUPTI_ACTIVITY_KIND_MEMCPY);
SAME(kMemset, CUPTI_ACTIVITY_KIND_MEMSET);
SAME(kKernel, CUPTI_ACTIVITY_KIND_CONCURRENT_KERNEL);
SAME(kActivityKinds[0], CUPTI_ACTIVITY_KIND_MEMCPY);
SAME(kActivityKinds[1], CUPTI_ACTIVITY_KIND_MEMSET);
SAME(kActivityKinds[2], CUPTI_ACTIVITY_KIND_CONCURRENT_KERNEL);
SAME(kHostToDevice, CUPTI_ACTIVITY_MEMCPY_KIND_HTOD);
SAME(kDeviceToHost, CUPTI_ACTIVITY_MEMCPY_KIND_DTOH);
SAME(kForcedFlush, CUPTI_ACTIVITY_FLAG_FLUSH_FORCED);

template <class Record>
struct BeginsAsActivity {
  SAME_FIELD(Activity, kind, Record, kind);
  SAME_FIELD(Activity, start, Record, start);
  SAME_FIELD(Activity, end, Record, end);
};
template struct BeginsAsActivity<CUpti_ActivityMemcpy6>;
template struct BeginsAsActivity<CUpti_ActivityMemset4>;
template struct BeginsAsActivity<CUpti_ActivityKernel10>;
SAME_FIELD(Activity, direction, CUpti_ActivityMemcpy6, copyKind);
SAME_FIELD(KernelActivity, name, CUpti_ActivityKernel10, name);

#include "more_checks.h"
