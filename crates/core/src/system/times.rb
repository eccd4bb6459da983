# Here, and not beside Process, because Struct has to be loaded first.
Process::Tms = Struct.new(:utime, :stime, :cutime, :cstime)
