! Names the pieces of a memory pool, so that each is a row of its own in umprof's reports.
! Compile this file with your program. Before glibc 2.34, link with -ldl.
! Outside um-record, the calls do nothing.
module umprof
  use, intrinsic :: iso_c_binding
  implicit none
  private
  public :: umprof_name_range, umprof_end_range

  interface
    type(c_funptr) function dlsym(library, symbol) bind(c)
      import :: c_char, c_funptr, c_ptr
      type(c_ptr), value :: library
      character(kind=c_char), intent(in) :: symbol(*)
    end function
  end interface

  abstract interface
    subroutine name_call(address, bytes, name) bind(c)
      import :: c_char, c_ptr, c_size_t
      type(c_ptr), value :: address
      integer(c_size_t), value :: bytes
      character(kind=c_char), intent(in) :: name(*)
    end subroutine

    subroutine end_call(address) bind(c)
      import :: c_ptr
      type(c_ptr), value :: address
    end subroutine
  end interface

contains

  ! The bytes at address, as c_loc gives it, are called name until umprof_end_range.
  subroutine umprof_name_range(address, bytes, name)
    type(c_ptr), intent(in) :: address
    integer(c_size_t), intent(in) :: bytes
    character(len=*), intent(in) :: name
    type(c_funptr) :: found
    procedure(name_call), pointer :: collector
    logical, save :: is_absent = .false.

    if (is_absent) return
    found = dlsym(c_null_ptr, "umprof_collector_name_range"//c_null_char)
    is_absent = .not. c_associated(found)
    if (is_absent) return
    call c_f_procpointer(found, collector)
    call collector(address, bytes, trim(name)//c_null_char)
  end subroutine

  ! Call it before giving the piece back, once the kernels that use it have finished.
  subroutine umprof_end_range(address)
    type(c_ptr), intent(in) :: address
    type(c_funptr) :: found
    procedure(end_call), pointer :: collector
    logical, save :: is_absent = .false.

    if (is_absent) return
    found = dlsym(c_null_ptr, "umprof_collector_end_range"//c_null_char)
    is_absent = .not. c_associated(found)
    if (is_absent) return
    call c_f_procpointer(found, collector)
    call collector(address)
  end subroutine
end module
