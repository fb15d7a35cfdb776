#ifndef UM_SYMBOLS_DEMANGLE_H
#define UM_SYMBOLS_DEMANGLE_H

/* The demangled name, or a copy of one that is not mangled. The caller frees it. */
char *demangle(const char *name);

#endif
