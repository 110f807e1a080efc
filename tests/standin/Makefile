# Builds the stand-in driver and NVML into $(OUT). The tests run this themselves.
KERNELS := $(wildcard ../../kernels/*.cu)
OBJECTS := $(KERNELS:../../kernels/%.cu=$(OUT)/%.o)
FLAGS := -std=c++17 -O1 -fno-strict-aliasing -fPIC -MMD -MP

all: $(OUT)/libcuda.so $(OUT)/libnvidia-ml.so.1

$(OUT)/libcuda.so: $(OUT)/standin-driver.o $(OBJECTS)
	$(CXX) -shared -pthread -o $@ $^ -ldl

$(OUT)/libnvidia-ml.so.1: $(OUT)/standin-nvml.o
	$(CXX) -shared -o $@ $^

$(OUT)/standin-%.o: %.cpp
	$(CXX) $(FLAGS) -Wall -Werror -Wno-unknown-pragmas -c -o $@ $<

$(OUT)/%.o: ../../kernels/%.cu
	$(CXX) $(FLAGS) -include cuda_on_host.h -x c++ -c -o $@ $<

-include $(wildcard $(OUT)/*.d)
