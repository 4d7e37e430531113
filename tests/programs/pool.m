// Objective-C, and Objective-C++ too. It needs only GCC's runtime.
#ifdef __cplusplus
extern "C"
#endif
id class_createInstance(Class, unsigned long);

__attribute__((objc_root_class))
@interface Pool {
  Class isa;
  int size;
}
@property(readonly) int size;
@end

@implementation Pool
@synthesize size;

+ (id)new {
  return class_createInstance(self, 0); // EXPECT count 1
}

- (void)growBy:(int)amount
         limit:(int)limit {
  if (size < limit) // EXPECT count 100
    size += amount; // EXPECT count 25
}
@end

@implementation Pool (Cleaning)
- (void)clear {
  size = 0; // EXPECT count 0
}
@end

int main(void) {
  Pool *pool = [Pool new];
  for (int i = 0; i < 100; ++i)
    [pool growBy:2 limit:50]; // EXPECT count 100
  return pool.size != 50;
}
