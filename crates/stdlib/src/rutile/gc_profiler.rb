module GC
  # A record of each collection of this heap, while it is enabled.
  module Profiler
    HEADINGS = ["Index", "Invoke Time(sec)", "Use Size(byte)", "Total Size(byte)", "Total Object", "GC Time(ms)"].freeze
    private_constant :HEADINGS

    class << self
      def enabled? = Primitive.gc_recording
      def enable = Primitive.gc_recording(true).then { nil }
      def disable = Primitive.gc_recording(false).then { nil }
      def clear = Primitive.gc_clear_records
      def total_time = enabled? ? raw_data.sum(0.0) { |record| record[:GC_TIME] } : 0.0
      def report(output = $stdout) = result.each_line { |line| output << line }.then { nil }

      def raw_data
        Primitive.gc_records.each { |record| record[:GC_FLAGS] = Primitive.gc_reasons(*record[:GC_FLAGS]) } if enabled?
      end

      def result
        rows = (raw_data || []).each.with_index(1).map do |record, index|
          figures = record.values_at(:GC_INVOKE_TIME, :HEAP_USE_SIZE, :HEAP_TOTAL_SIZE, :HEAP_TOTAL_OBJECTS)
          format("%5d %19.3f %20d %20d %20d %30.20f\n", index, *figures, record[:GC_TIME] * 1000)
        end
        rows.empty? ? +"" : "GC #{GC.count} invokes.\n#{format("%5s %19s %20s %20s %20s %30s\n", *HEADINGS)}#{rows.join}"
      end
    end
  end
end
