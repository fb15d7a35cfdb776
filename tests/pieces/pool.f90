! As pool.c. It also allocates two arrays in one statement, which --system-memory sees.
program pool_user
  use, intrinsic :: iso_c_binding
  use umprof
  implicit none
  interface
    integer(c_int) function cudaMallocManaged(address, bytes, flags) bind(c, name="cudaMallocManaged")
      import :: c_int, c_ptr, c_size_t
      type(c_ptr), intent(out) :: address
      integer(c_size_t), value :: bytes
      integer(c_int), value :: flags
    end function
    integer(c_int) function cudaSimTouch(address, bytes, stream) bind(c, name="cudaSimTouch")
      import :: c_int, c_ptr, c_size_t
      type(c_ptr), value :: address, stream
      integer(c_size_t), value :: bytes
    end function
    integer(c_int) function cudaDeviceSynchronize() bind(c, name="cudaDeviceSynchronize")
      import :: c_int
    end function
  end interface
  integer(c_size_t), parameter :: mib = 2**20
  type(c_ptr) :: address
  integer(c_int8_t), pointer :: pool(:)
  integer(c_int8_t), allocatable, volatile :: left(:), right(:)

  if (cudaMallocManaged(address, 6*mib, 1) /= 0) error stop
  call c_f_pointer(address, pool, [6*mib])
  call umprof_name_range(c_loc(pool(2*mib + 1)), 2*mib, "middle  ")
  call move_all()
  call umprof_end_range(c_loc(pool(2*mib + 1)))
  call move_all()
  allocate(left(3*mib), right(5*mib))
  left = 1
  right = 2

contains

  subroutine move_all()
    pool = 1
    if (cudaSimTouch(address, 6*mib, c_null_ptr) /= 0) error stop
    if (cudaDeviceSynchronize() /= 0) error stop
  end subroutine
end program
