module PG
  # COPY, to and from the server.
  class Connection
    # How much may wait to be sent in nonblocking mode, before more is refused.
    COPY_BACKLOG = 64 << 20
    private_constant :COPY_BACKLOG

    attr_accessor :encoder_for_put_copy_data, :decoder_for_get_copy_data

    # Gives false if nothing was queued.
    def put_copy_data(data, encoder = nil)
      encoder ||= @encoder_for_put_copy_data
      data = encoder ? Primitive.pg_encode(Primitive.pg_check(encoder, Coder), data, Encoding::UTF_8) : Primitive.to_str(data)
      converse do |session|
        # After the server has found a fault, the data goes nowhere, and the result tells why.
        next true if session.copy_state != PGRES_COPY_IN && copy_failed?(session)
        next false if Primitive.link_backlog(session.link.wire) > COPY_BACKLOG && !send_queued(session)

        session.queue(:copy_data, session.copy_is_text && session.encoding != Encoding::UTF_8 ? text(data) : data)
        send_queued(session).then { true }
      end
    end

    def put_copy_end(failure = nil)
      converse do |session|
        session.end_copy(failure && text(failure)) if session.copy_state == PGRES_COPY_IN || !copy_failed?(session)
        send_queued(session).then { true }
      end
    end

    # Gives nil at the end, and with `async` false where it would have to wait.
    def get_copy_data(async = false, decoder = nil)
      row = converse do |session|
        has_news = -> { !session.copied.empty? || session.copy_state != PGRES_COPY_OUT }
        next false if async && session.sort_input && !has_news.call

        session.await(&has_news)
        session.copied.shift
      end
      decoder ||= @decoder_for_get_copy_data
      row = export(row.force_encoding(Encoding::UTF_8)).then { decoder ? it : it.b } if row && session.copy_is_text
      return row unless row && decoder

      # A binary COPY ends in a mark that is no row.
      decoder.decode(row) || get_copy_data(async, decoder)
    end

    def copy_data(sql, coder = nil, &)
      coders = [@encoder_for_put_copy_data, @decoder_for_get_copy_data]
      raise NotInBlockingMode.new("copy_data can not be used in nonblocking mode", connection: self) if nonblocking?

      @encoder_for_put_copy_data = @decoder_for_get_copy_data = coder if coder
      result = exec(sql)
      case result.result_status
      when PGRES_COPY_IN then copy_in(result, &)
      when PGRES_COPY_OUT then copy_out(result, &)
      else raise ArgumentError, "SQL command is no COPY statement: #{sql}"
      end
    ensure
      @encoder_for_put_copy_data, @decoder_for_get_copy_data = coders
    end

    private

    def copy_failed?(session)
      session.results.last&.result_status == PGRES_FATAL_ERROR or raise Error.new("no COPY in progress\n", connection: self)
    end

    def lend_copy(result)
      count = session.request_count
      yield result
      raise LostCopyState.new("the COPY was ended by another SQL query", connection: self) unless session.request_count == count
    end

    def copy_in(result, &)
      is_binary = BinaryEncoder::CopyRow === @encoder_for_put_copy_data
      put_copy_data(BinaryDecoder::CopyRow::SIGNATURE + ("\0" * 8), BinaryEncoder::Bytea.new) if is_binary
      lend_copy(result, &)
      put_copy_data([-1].pack("s>"), BinaryEncoder::Bytea.new) if is_binary
      put_copy_end
      has_ended = true
      get_last_result
    ensure
      abandon_copy unless has_ended
    end

    def copy_out(result, &)
      lend_copy(result, &)
      raise NotAllCopyDataRetrieved.new("Not all COPY data retrieved", connection: self) if get_copy_data

      has_ended = true
      get_last_result
    ensure
      abandon_copy unless has_ended
    end

    def abandon_copy
      return if finished? || session.interrupted?

      cancel if session.copy_state == PGRES_COPY_OUT
      discard_results
    rescue ConnectionBad
      nil
    end
  end
end
