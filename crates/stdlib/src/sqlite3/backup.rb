module SQLite3
  # Copies one database over another, some pages at a time. Until it is done or finished, nothing else may use the destination.
  class Backup
    def initialize(destination, destination_name, source, source_name)
      raise ArgumentError, "cannot backup from a closed database" if source.closed?
      raise ArgumentError, "cannot backup to a closed database" if destination.closed?
      Primitive.sqlite_raise(Constants::ErrorCode::ERROR, "source and destination must be distinct") if source.equal?(destination)

      @callbacks = Primitive.ivar(source, :callbacks)
      @handle = Primitive.sqlite_backup_start(Primitive.ivar(source, :handle), Primitive.database_text(source_name),
                                              Primitive.ivar(destination, :handle), Primitive.database_text(destination_name))
      @remaining = @pagecount = 0
    end

    def remaining = handle && @remaining
    def pagecount = handle && @pagecount

    # Gives SQLite's result code. A negative count means all the pages.
    def step(pages)
      return handle && @code if @code == Constants::ErrorCode::DONE

      @code, @remaining, @pagecount = Primitive.sqlite_backup_step(handle, @callbacks, Primitive.to_c_int(pages))
      Primitive.sqlite_backup_finish(handle) if @code == Constants::ErrorCode::DONE
      @code
    end

    def finish
      Primitive.sqlite_backup_finish(handle)
      @handle = nil
    end

    private

    def handle = @handle || raise(SQLite3::Exception, "cannot use a closed backup")
  end
end
