module PG
  # Large objects, through the server's functions for them. A descriptor lasts until its transaction ends.
  class Connection
    LARGE_OBJECT_PIECE = 1 << 18
    private_constant :LARGE_OBJECT_PIECE

    def lo_creat(mode = INV_READ) = large_object_number("lo_creat", mode)
    def lo_create(oid) = large_object_number("lo_create", oid)
    def lo_open(oid, mode = INV_READ) = large_object_number("lo_open", oid, mode)
    def lo_close(descriptor) = large_object_number("lo_close", descriptor).then { nil }
    def lo_unlink(oid) = large_object_number("lo_unlink", oid).then { nil }
    def lo_lseek(descriptor, offset, whence) = large_object_number("lo_lseek64", descriptor, offset, whence)
    def lo_tell(descriptor) = large_object_number("lo_tell64", descriptor)
    def lo_truncate(descriptor, length) = large_object_number("lo_truncate64", descriptor, length).then { nil }
    def lo_write(descriptor, bytes) = large_object_number("lowrite", descriptor, { value: Primitive.to_str(bytes), format: 1 })

    def lo_read(descriptor, length)
      raise Error.new("negative length #{length} given", connection: self) if length < 0

      large_object_call("loread", [descriptor, length], 1).then { it unless it.empty? }
    end

    # The file is the client's. The server's functions of these names would use its own files.
    def lo_import(path)
      File.open(path, "rb") do |file|
        lo_creat.tap { |oid| with_large_object(oid, INV_WRITE) { lo_write(it, file.read(LARGE_OBJECT_PIECE)) until file.eof? } }
      end
    end

    def lo_export(oid, path)
      with_large_object(oid, INV_READ) do |descriptor|
        File.open(path, "wb") { |file| nil while lo_read(descriptor, LARGE_OBJECT_PIECE)&.then { file.write(it) } }
      end
    end

    %w[creat create open close unlink lseek tell truncate write read import export].each { alias_method "lo#{it}", "lo_#{it}" }
    alias lo_seek lo_lseek
    alias loseek lo_lseek

    private

    def large_object_number(function, *arguments) = Integer(large_object_call(function, arguments, 0))
    def with_large_object(oid, mode, &) = lo_close(lo_open(oid, mode).tap(&))

    def large_object_call(function, arguments, format)
      sql = "SELECT pg_catalog.#{function}(#{(1..arguments.size).map { "$#{it}" }.join(", ")})"
      exec_params(sql, arguments, format, plain = TypeMapAllStrings.new).map_types!(plain).getvalue(0, 0)
    end
  end
end
