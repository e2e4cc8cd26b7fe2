// A stand-in libcuda, for the real pycuda to run on. Launches go to cuda_on_cpu.h, and device memory
// is poisoned heap memory. Like the real one, it needs a context that is current on the calling thread.
// Work is put off until a wait, so a missing wait or a buffer that is reused too soon gives wrong results.
#include <cuda.h>

#include <map>
#include <string>
#include <tuple>

#include "cuda_on_cpu.h"
#include "kernels.cu"

// Reads a kernel's parameters from the launch's buffer, each at its natural alignment.
template <class T> T take(const char* buffer, size_t& at) {
    T value;
    at = (at + alignof(T) - 1) / alignof(T) * alignof(T);
    std::memcpy(&value, buffer + at, sizeof value);
    at += sizeof value;
    return value;
}

using Work = std::function<bool()>;
using Launcher = std::function<Work(unsigned, unsigned, const char*, size_t)>;
template <class... Parameters> Launcher launcher(void (*kernel)(Parameters...)) {
    return [kernel](unsigned blocks, unsigned threads, const char* buffer, size_t size) -> Work {
        size_t at = 0;
        const std::tuple<Parameters...> arguments{take<Parameters>(buffer, at)...};
        if (at != size) return nullptr;
        return [=] { return fibres::launch(blocks, threads, [&] { std::apply(kernel, arguments); }); };
    };
}

#define KERNEL(name) {#name, launcher(name)},
static std::map<std::string, Launcher> kernels = {KERNELS};
static std::map<CUdeviceptr, size_t> allocations;
static thread_local int pushed = 0;
static CUresult next_launch = CUDA_SUCCESS, sticky = CUDA_SUCCESS;
static int live = 0, calls = 0, token;
static std::map<CUstream, std::vector<Work>> queues;

#define READY() if (++calls, sticky) return sticky; else if (!pushed) return CUDA_ERROR_INVALID_CONTEXT
template <class Handle> CUresult create(Handle* handle) { READY(); *handle = (Handle)&token; ++live; return CUDA_SUCCESS; }
static CUresult destroy() { READY(); --live; return CUDA_SUCCESS; }
static CUresult nothing() { READY(); return CUDA_SUCCESS; }

static CUresult enqueue(CUstream stream, Work work) {
    if (!stream || !work) return CUDA_ERROR_INVALID_VALUE;
    queues[stream].push_back(std::move(work));
    return CUDA_SUCCESS;
}
static CUresult finish(CUstream stream) {
    const std::vector<Work> queue = std::move(queues[stream]);
    queues.erase(stream);
    for (const Work& work : queue) {
        if (!work()) return CUDA_ERROR_LAUNCH_FAILED;
    }
    return CUDA_SUCCESS;
}
// Freeing memory that waiting work may use is taken for a fault in that work.
static CUresult free_unused(void* memory) {
    if (!queues.empty()) return sticky = CUDA_ERROR_ILLEGAL_ADDRESS;
    return std::free(memory), destroy();
}

extern "C" {
void stand_in_enqueue(CUstream stream, int (*work)()) { enqueue(stream, work); }
int stand_in_calls() { return calls; }
void stand_in_reverse(int reversed) { fibres::reversed = reversed; }
void stand_in_fail_next_launch(int error) { next_launch = (CUresult)error; }
int stand_in_live_objects() { return live; }
int stand_in_is_current() { return pushed; }
int stand_in_holds(CUdeviceptr address, size_t size) {
    auto after = allocations.upper_bound(address);
    return after != allocations.begin() && (--after, address + size <= after->first + after->second);
}
}

CUresult cuInit(unsigned) { return getenv("STAND_IN_NO_DEVICE") ? CUDA_ERROR_NO_DEVICE : CUDA_SUCCESS; }
CUresult cuGetErrorString(CUresult error, const char** text) {
    *text = error == CUDA_ERROR_ILLEGAL_ADDRESS ? "an illegal memory access was encountered" : "stand-in error";
    return CUDA_SUCCESS;
}
CUresult cuDriverGetVersion(int* version) { *version = CUDA_VERSION; return CUDA_SUCCESS; }
CUresult cuDeviceGet(CUdevice* device, int) { *device = 0; return CUDA_SUCCESS; }
CUresult cuDeviceGetName(char* name, int size, CUdevice) { std::snprintf(name, size, "Stand-in"); return CUDA_SUCCESS; }
CUresult cuDeviceComputeCapability(int* major, int* minor, CUdevice) { *major = 8, *minor = 7; return CUDA_SUCCESS; }
CUresult cuDeviceGetAttribute(int* value, CUdevice_attribute which, CUdevice) {
    *value = which == CU_DEVICE_ATTRIBUTE_COMPUTE_CAPABILITY_MAJOR ? 8 : 7;
    return CUDA_SUCCESS;
}
CUresult cuDevicePrimaryCtxRetain(CUcontext* context, CUdevice) { *context = (CUcontext)&token; return CUDA_SUCCESS; }
CUresult cuDevicePrimaryCtxRelease(CUdevice) { return CUDA_SUCCESS; }
CUresult cuCtxPushCurrent(CUcontext) { ++calls, ++pushed; return CUDA_SUCCESS; }
CUresult cuCtxPopCurrent(CUcontext*) { return pushed ? (++calls, --pushed, CUDA_SUCCESS) : CUDA_ERROR_INVALID_CONTEXT; }
CUresult cuCtxSynchronize() {
    READY();
    while (!queues.empty()) finish(queues.begin()->first);
    return CUDA_SUCCESS;
}
CUresult cuStreamCreate(CUstream* stream, unsigned) { READY(); *stream = (CUstream)(size_t)++token, ++live; return CUDA_SUCCESS; }
CUresult cuStreamDestroy(CUstream) { return destroy(); }
CUresult cuStreamSynchronize(CUstream stream) { READY(); return finish(stream); }
CUresult cuEventCreate(CUevent* event, unsigned) { return create(event); }
CUresult cuEventDestroy(CUevent) { return destroy(); }
CUresult cuEventRecord(CUevent, CUstream) { return nothing(); }
CUresult cuEventElapsedTime(float* ms, CUevent, CUevent) {
    READY();
    return *ms = 0, queues.empty() ? CUDA_SUCCESS : CUDA_ERROR_NOT_READY;
}
CUresult cuModuleLoadDataEx(CUmodule* module, const void* image, unsigned, CUjit_option*, void**) {
    return std::memcmp(image, "\177ELF", 4) ? CUDA_ERROR_INVALID_IMAGE : create(module);
}
CUresult cuModuleUnload(CUmodule) { return destroy(); }
CUresult cuModuleGetFunction(CUfunction* function, CUmodule, const char* name) {
    if (!kernels.count(name)) return CUDA_ERROR_NOT_FOUND;
    *function = (CUfunction)&kernels[name];
    return nothing();
}
CUresult cuFuncSetBlockShape(CUfunction, int, int, int) { return nothing(); }
CUresult cuMemAlloc(CUdeviceptr* address, size_t size) {
    READY();
    void* memory;
    if (!size) return CUDA_ERROR_INVALID_VALUE;
    if (posix_memalign(&memory, 256, size)) return CUDA_ERROR_OUT_OF_MEMORY;
    allocations[*address = (CUdeviceptr)std::memset(memory, 0xfd, size)] = size, ++live;
    return CUDA_SUCCESS;
}
CUresult cuMemFree(CUdeviceptr address) { return allocations.erase(address), free_unused((void*)address); }
CUresult cuMemHostAlloc(void** memory, size_t size, unsigned) { READY(); *memory = std::memset(std::malloc(size), 0xfd, size), ++live; return CUDA_SUCCESS; }
CUresult cuMemFreeHost(void* memory) { return free_unused(memory); }
CUresult cuMemHostGetDevicePointer(CUdeviceptr* address, void* memory, unsigned) { *address = (CUdeviceptr)memory; return nothing(); }

#define ON_OUR_STREAM(address, size) READY(); if (!stream || !stand_in_holds(address, size)) return CUDA_ERROR_INVALID_VALUE
CUresult cuMemsetD8Async(CUdeviceptr to, unsigned char value, size_t size, CUstream stream) {
    ON_OUR_STREAM(to, size);
    return enqueue(stream, [=] { return std::memset((void*)to, value, size), true; });
}
CUresult cuMemcpyHtoDAsync(CUdeviceptr to, const void* from, size_t size, CUstream stream) {
    ON_OUR_STREAM(to, size);
    return enqueue(stream, [=] { return std::memcpy((void*)to, from, size), true; });
}
CUresult cuMemcpyDtoHAsync(void* to, CUdeviceptr from, size_t size, CUstream stream) {
    ON_OUR_STREAM(from, size);
    return enqueue(stream, [=] { return std::memcpy(to, (void*)from, size), true; });
}

CUresult cuLaunchKernel(CUfunction function, unsigned blocks, unsigned, unsigned, unsigned threads, unsigned,
                        unsigned, unsigned, CUstream stream, void**, void** extra) {
    READY();
    if (const CUresult error = exchange_for(&next_launch, CUDA_SUCCESS)) {
        if (error == CUDA_ERROR_ILLEGAL_ADDRESS) sticky = error;
        return error;
    }
    return enqueue(stream, (*(Launcher*)function)(blocks, threads, (char*)extra[1], *(size_t*)extra[3]));
}
