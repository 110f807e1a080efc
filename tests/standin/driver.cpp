// A stand-in for libcuda.so. It is linked with the kernels built for the host, so that tests run the
// real CUDA host code and the real kernel source without a card. `control.h` says how tests steer it.
#include <dlfcn.h>
#include <unistd.h>

#include <atomic>
#include <chrono>
#include <cstdint>
#include <cstring>
#include <list>
#include <map>
#include <sstream>
#include <thread>
#include <vector>

#include "control.h"
#include "cuda_on_host.h"
// Needs the keywords of cuda_on_host.h.
#include "framework/launch.cuh"

namespace {

enum Status { SUCCESS = 0, INVALID_VALUE = 1, OUT_OF_MEMORY = 2, NO_DEVICE = 100, INVALID_PTX = 218, NOT_FOUND = 500, ILLEGAL_ADDRESS = 700 };

// The most of `selftest::QUICK`. Mining launches fill the grid, which is larger.
constexpr u32 SELF_TEST_NONCES = 333;

constexpr std::align_val_t ALIGNMENT{256};

using Clock = std::chrono::steady_clock;
using Argument = Launch<u32[MAX_JOB_WORDS]>;

// An x86-64 or AArch64 callee reads only as much of a large argument as it declares.
struct Function {
    void (*entry)(Argument);
    cuda_on_host::Gap gaps[2];
    unsigned shared_limit = 48 * 1024;
};

struct Module {
    std::string ptx;
    std::list<Function> functions = {};
};

std::vector<int> visible;  // The cards that CUDA_VISIBLE_DEVICES leaves, in its order.
int card;                  // The one whose context is open.
bool poisoned;             // Like a real fault, this lasts as long as the process.
std::map<uint64_t, size_t> allocations;

std::atomic<int> loaded_modules;
std::atomic<int> stalled_compiles;  // The driver launches nothing in a process while it compiles there.

size_t total_bytes(int device) { return control::number(device, "kibibytes", control::number(device, "mebibytes", 8192) << 10) << 10; }

// A driver can hang in its own clean-up, and then only a kill ends the process.
struct Exit {
    ~Exit() {
        if (control::text(card, "fault") == "stuck exit") std::this_thread::sleep_for(std::chrono::minutes(5));
    }
} at_exit;

size_t free_bytes() {
    size_t bytes = total_bytes(card);
    for (const auto &[address, size] : allocations) bytes -= size;
    return bytes;
}

// Takes the time that a card of this speed would, and notes the range and what the card holds. It finds nothing.
void pretend(const Argument &argument, long nonces_per_second) {
    const std::string job(reinterpret_cast<const char *>(argument.job), sizeof argument.job);
    std::ostringstream line;
    line << std::hash<std::string>()(job) << ' ' << argument.scan.first_nonce << ' ' << argument.scan.count << '\n';
    std::ofstream(control::path(card, "ranges"), std::ios::app) << line.str();
    std::ofstream(control::path(card, "held"), std::ios::app)
        << std::to_string(loaded_modules) + ' ' + std::to_string(total_bytes(card) - free_bytes()) + '\n';
    std::this_thread::sleep_for(std::chrono::duration<double>(1.0 * argument.scan.count / nonces_per_second));
}

void spoil(Results &results, const std::string &fault) {
    if (fault == "miss") results.found = 0;
    if (fault == "wrong")
        for (Hit &hit : results.hits) hit.offset ^= 1;
}

// There is no cache. `N.stalled_compiler` names a process whose compiles last for as long as it does so.
int compile(Module *module, const char *ptx) {
    std::ofstream(control::path(card, "compiles"), std::ios::app) << getpid() << '\n';
    stalled_compiles++;
    while (control::number(card, "stalled_compiler", 0) == getpid()) std::this_thread::sleep_for(std::chrono::milliseconds(20));
    stalled_compiles--;
    while (control::text(card, "fault") == "slow compiler") std::this_thread::sleep_for(std::chrono::milliseconds(20));
    return control::text(card, "fault") == "bad compiler" ? INVALID_PTX : (module->ptx = ptx, SUCCESS);
}

}  // namespace

extern "C" {

int cuDriverGetVersion(int *version) { return *version = control::number("version", 13000), SUCCESS; }

int cuGetErrorName(int error, const char **name) {
    static const std::map<int, const char *> names = {
        {OUT_OF_MEMORY, "CUDA_ERROR_OUT_OF_MEMORY"},
        {INVALID_PTX, "CUDA_ERROR_INVALID_PTX"},
        {ILLEGAL_ADDRESS, "CUDA_ERROR_ILLEGAL_ADDRESS"},
    };
    return names.count(error) ? (*name = names.at(error), SUCCESS) : INVALID_VALUE;
}

int cuInit(unsigned) {
    std::this_thread::sleep_for(std::chrono::seconds(control::number("init_seconds", 0)));
    const char *variable = std::getenv("CUDA_VISIBLE_DEVICES");
    std::istringstream names(variable ? variable : "0,1,2,3,4,5,6,7,8,9,10,11");
    visible.clear();
    for (std::string name; std::getline(names, name, ',');) {
        const int number = control::card_named(name);
        if (number < control::number("cards", 1)) visible.push_back(number);
    }
    return control::number("init_error", visible.empty() ? NO_DEVICE : SUCCESS);
}

// Devices

int cuDeviceGetCount(int *count) { return *count = visible.size(), SUCCESS; }
int cuDeviceGet(int *device, int ordinal) { return *device = visible.at(ordinal), SUCCESS; }
int cuDeviceGetName(char *name, int size, int device) { return std::snprintf(name, size, "Stand-in %d", device), SUCCESS; }
int cuDeviceGetUuid(char *uuid, int device) { return std::memset(uuid, 0xab, 16), uuid[0] = device, SUCCESS; }
int cuDeviceGetUuid_v2(char *uuid, int device) { return cuDeviceGetUuid(uuid, device); }
int cuDeviceTotalMem_v2(size_t *bytes, int device) { return *bytes = total_bytes(device), SUCCESS; }

int cuDeviceGetAttribute(int *value, int attribute, int device) {
    const long capability = control::number(device, "capability", 90);
    const std::map<int, long> values = {
        {16, 2},                                                       // multiprocessors
        {33, 10 + device},                                             // PCI bus
        {34, 0},                                                       // PCI device
        {50, 0},                                                       // PCI domain
        {75, capability / 10},
        {76, capability % 10},
        {97, control::number(device, "shared_kib", 227) * 1024},  // the most shared memory a block
    };
    return values.count(attribute) ? (*value = values.at(attribute), SUCCESS) : INVALID_VALUE;
}

int cuDevicePrimaryCtxRetain(void **context, int device) {
    card = device, *context = &card;
    if (control::text(card, "fault") == "taken") return OUT_OF_MEMORY;
    std::ofstream(control::path(card, "processes"), std::ios::app) << getpid() << '\n';
    return SUCCESS;
}
int cuCtxSetCurrent(void *) { return SUCCESS; }
int cuCtxGetLimit(size_t *value, int) { return *value = 64, SUCCESS; }
int cuCtxSetLimit(int, size_t) { return SUCCESS; }
int cuCtxSynchronize() { return SUCCESS; }

// Kernels

int cuModuleLoadDataEx(Module **module, const char *ptx, unsigned, void *, void *) { return loaded_modules++, compile(*module = new Module, ptx); }
int cuModuleUnload(Module *module) { return loaded_modules--, delete module, SUCCESS; }

// The linker's image of a module is its PTX.
int cuLinkCreate_v2(unsigned, void *, void *, Module **linker) { return *linker = new Module, SUCCESS; }
int cuLinkAddData_v2(Module *linker, int, const char *ptx, size_t, const char *, unsigned, void *, void *) { return compile(linker, ptx); }
int cuLinkComplete(Module *linker, const char **image, size_t *) { return *image = linker->ptx.c_str(), SUCCESS; }
int cuLinkDestroy(Module *linker) { return delete linker, SUCCESS; }
int cuModuleLoadData(Module **module, const char *image) { return loaded_modules++, *module = new Module{image}, SUCCESS; }

int cuModuleGetFunction(Function **function, Module *module, const char *name) {
    Dl_info self;
    dladdr(reinterpret_cast<void *>(cuInit), &self);
    void *entry = dlsym(dlopen(self.dli_fname, RTLD_LAZY), name);
    if (!entry || module->ptx.find(".entry " + std::string(name) + "(") == std::string::npos) return NOT_FOUND;
    module->functions.push_back({reinterpret_cast<void (*)(Argument)>(entry), {{module->ptx, 0}, {module->ptx, 1}}});
    return *function = &module->functions.back(), SUCCESS;
}

int cuFuncSetAttribute(Function *function, int, int bytes) {
    if (bytes > control::number(card, "shared_kib", 227) * 1024) return INVALID_VALUE;
    return function->shared_limit = bytes, SUCCESS;
}

int cuOccupancyMaxActiveBlocksPerMultiprocessor(int *blocks, Function *, int, size_t) { return *blocks = 1, SUCCESS; }

// Runs the kernel at once. Faults and pretence leave the self-test alone, unless they say "always".
int cuLaunchKernel(Function *function, unsigned blocks, unsigned, unsigned, unsigned threads, unsigned, unsigned,
                   unsigned shared_bytes, void *, Argument **arguments, void *) {
    if (shared_bytes > function->shared_limit) return INVALID_VALUE;
    while (stalled_compiles > 0) std::this_thread::sleep_for(std::chrono::milliseconds(1));
    const Argument &argument = *arguments[0];
    const bool builds_a_table = argument.scan.results == nullptr;
    const bool mining = !builds_a_table && argument.scan.count > SELF_TEST_NONCES;
    const std::string fault = control::text(card, "fault");
    if (const long speed = control::number(card, "pretend", 0); speed && mining) return pretend(argument, speed), SUCCESS;
    if (mining && fault == "hang") std::this_thread::sleep_for(std::chrono::hours(1));
    poisoned |= mining && fault == "illegal address";
    cuda_on_host::gaps = function->gaps;
    cuda_on_host::run_grid(blocks, threads, shared_bytes, [&] { function->entry(argument); });
    if (mining) spoil(*argument.scan.results, fault);
    if (!builds_a_table && fault == "always wrong") spoil(*argument.scan.results, "wrong");
    return SUCCESS;
}

// Memory

int cuMemGetInfo_v2(size_t *free, size_t *total) { return *free = free_bytes(), cuDeviceTotalMem_v2(total, card); }

int cuMemAlloc_v2(uint64_t *address, size_t bytes) {
    if (bytes > free_bytes()) return OUT_OF_MEMORY;
    void *memory = std::memset(operator new(bytes, ALIGNMENT), 0xcd, bytes);
    return allocations[*address = reinterpret_cast<uint64_t>(memory)] = bytes, SUCCESS;
}
int cuMemFree_v2(void *memory) { return allocations.erase(reinterpret_cast<uint64_t>(memory)), operator delete(memory, ALIGNMENT), SUCCESS; }
int cuMemHostAlloc(void **memory, size_t bytes, unsigned) { return *memory = std::malloc(bytes), SUCCESS; }
int cuMemHostGetDevicePointer_v2(void **on_card, void *on_host, unsigned) { return *on_card = on_host, SUCCESS; }
int cuMemsetD8Async(void *to, unsigned char value, size_t bytes, void *) { return std::memset(to, value, bytes), SUCCESS; }
int cuMemcpyHtoD_v2(void *to, const void *from, size_t bytes) { return std::memcpy(to, from, bytes), SUCCESS; }
int cuMemcpyDtoH_v2(char *to, const void *from, size_t bytes) {
    std::memcpy(to, from, bytes);
    return *to ^= control::text(card, "fault") == "spoiled table", SUCCESS;
}
int cuMemcpyDtoHAsync_v2(void *to, const void *from, size_t bytes, void *) { return cuMemcpyHtoD_v2(to, from, bytes); }

// Events

int cuEventCreate(Clock::time_point **event, unsigned) { return *event = new Clock::time_point, SUCCESS; }
int cuEventDestroy_v2(Clock::time_point *event) { return delete event, SUCCESS; }
int cuEventRecord(Clock::time_point *event, void *) { return *event = Clock::now(), SUCCESS; }
int cuEventQuery(Clock::time_point *) { return poisoned ? ILLEGAL_ADDRESS : SUCCESS; }

int cuEventElapsedTime(float *milliseconds, Clock::time_point *start, Clock::time_point *end) {
    return *milliseconds = std::chrono::duration<float, std::milli>(*end - *start).count(), SUCCESS;
}

}  // extern "C"
