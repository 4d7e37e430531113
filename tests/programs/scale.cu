// The host's side of a CUDA program. These stubs stand in for CUDA's headers and library.
#define __global__ __attribute__((global))
#define __host__ __attribute__((host))
#define __device__ __attribute__((device))
struct dim3 {
  dim3(unsigned) {}
};
extern "C" int cudaConfigureCall(dim3, dim3, unsigned long = 0, void * = 0) { return 0; }
extern "C" int cudaSetupArgument(const void *, unsigned long, unsigned long) { return 0; }
extern "C" int cudaLaunch(const void *) { return 0; }

__host__ __device__ int twice(int n) {
  return 2 * n; // EXPECT count 10
}

__global__ void scale(int *value) {
  *value = twice(*value); // EXPECT none
}

int main() {
  int value = 0;
  for (int i = 0; i < 10; ++i) {
    value += twice(i); // EXPECT count 10
    scale<<<1, 32>>>(&value); // EXPECT count 10
  }
}
