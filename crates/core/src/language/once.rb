class << Primitive
  # Where the threads that reach one `/o` regexp meet.
  class Once
    # A thread that comes back here from inside the block runs it again, as in CRuby.
    def run
      @finished.pop while @builder&.alive? && !Primitive.identical?(@builder, Thread.current)
      return @value if @value
      return yield if Primitive.identical?(@builder, Thread.current)

      @builder, @finished = Thread.current, Thread::Queue.new
      begin
        @value = yield
      ensure
        @builder = nil
        @finished.close
      end
    end
  end

  def once_site = Once.new
end
