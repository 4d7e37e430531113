// What LLVM's profile runtime needs from Microsoft's static C library, which Linux does not have.
// All else comes from ucrtbase.dll and kernel32.dll.
int main(int, char **);
int _configure_narrow_argv(int), _crt_atexit(void (*)(void)), *__p___argc(void);
char ***__p___argv(void);
void exit(int);

unsigned long long __security_cookie;
// Both must keep every register.
__attribute__((naked)) void __security_check_cookie(void) { __asm__("ret"); }
__attribute__((naked)) void __chkstk(void) { __asm__("ret"); }

int atexit(void (*function)(void)) { return _crt_atexit(function); }

// The linker sorts the static constructors between these two.
typedef void (*Constructor)(void);
__attribute__((section(".CRT$XCA"))) const Constructor first = 0;
__attribute__((section(".CRT$XCZ"))) const Constructor last = 0;

void mainCRTStartup(void) {
  _configure_narrow_argv(1);
  for (const volatile Constructor *each = &first; each != &last; ++each)
    if (*each)
      (*each)();
  exit(main(*__p___argc(), *__p___argv()));
}
