#%Module1.0
# For Environment Modules and Lmod. It finds the installation from its own place, also through a link.
set prefix [file normalize $ModulesCurrentModulefile/_]
for {set level 0} {$level < 5} {incr level} {
    set prefix [file dirname $prefix]
}

proc ModulesHelp {} {
    puts stderr "Record with `um-record PROGRAM`, then read the logs with `um-report FOLDER`."
}
module-whatis "Profiler for CUDA Unified Memory"
conflict umprof

setenv UMPROF_ROOT $prefix
# man finds share/man from PATH by itself, unless MANPATH is set.
prepend-path PATH $prefix/bin
if {[info exists env(MANPATH)]} {
    prepend-path MANPATH $prefix/share/man
}
# For LD_PRELOAD=libumprof.so.
append-path LD_LIBRARY_PATH $prefix/lib
