use super::*;

const KEY: &str = "01234567890123456789012345678901";

fn job(line: &str) -> (u32, Task, Option<String>) {
    let job = parse(&line.replace("KEY", KEY)).unwrap().unwrap();
    (job.exponent.get(), job.task, job.aid)
}

fn prp(residue_type: u8, factors: &[&str]) -> Task {
    Task::Prp { residue_type, factors: factors.iter().map(|&f| f.into()).collect() }
}

#[test]
fn every_form_of_a_line_gives_its_job() {
    let (ll, key) = (Task::Ll { double_check: false }, Some(KEY.to_owned()));
    for line in ["Test=37", "test = n/a, 37, 75", "Test=0,37,75.5,1,", "TEST=M37 # mine"] {
        assert_eq!(job(line), (37, ll.clone(), None), "{line}");
    }
    let double_check = (37, Task::Ll { double_check: true }, key.clone());
    assert_eq!(job("DoubleCheck=KEY,FFT2=5M,37,75,1"), double_check);
    for line in ["PRP=37", "PRP=0,1,2,37,-1,78,1.3", "B1=9,B2=99;PRP=1,2,37,-1,99,0,3,5"] {
        assert_eq!(job(line), (37, prp(1, &[]), None), "{line}");
    }
    assert_eq!(job("PRPDC=KEY,1,2,37,-1,76,0,3,4"), (37, prp(4, &[]), key.clone()));
    for fields in ["", "99,0,", "99,0,3,5,"] {
        let line = format!("PRP=N/A,1,2,37,-1,{fields}\"223\"");
        assert_eq!(job(&line), (37, prp(5, &["223"]), None), "{line}");
    }
    assert_eq!(job("PRP=1,2,29,-1,“233, 1103”").1, prp(5, &["233", "1103"]));
    assert_eq!(job("CERT=KEY,1,2,37,-1,20"), (37, Task::Cert { squarings: 20 }, key));
    for line in ["", "# PRP=37", "; note", "// note", "[Worker #1]", "[Worker #1] # 4090", ",,,"] {
        assert_eq!(parse(line), Ok(None), "{line}");
    }
}

#[test]
fn lines_that_other_programs_run_or_that_were_pasted_give_their_job() {
    for line in [
        "Test=N/A,1277,1440K",
        "Test=1440k,1277",
        "Test=1277,2M,70,1",
        "Test=AID,1277,70,1",
        "Test=,1277,,1",
        "Test=1277,100,1",
        "Test=1,2,1277,-1,70,1",
        "Test=1277,70,1# mine",
        "Test=1277//mine",
        r"Test=1277\\mine",
        "Test=1277; mine",
        "Test=1277 # caf\u{fffd}",
        "AdvancedTest=1277",
        "Test=2^1277-1",
        "\"Test=1277\"",
        "Test = \"N/A,1277,70,1\"",
        "\u{200e}Te\u{ad}st\u{a0}=\u{2060}12\u{200b}77\u{202c}",
        "Test＝１２７７，70，1",
    ] {
        assert_eq!(job(line), (1277, Task::Ll { double_check: false }, None), "{line}");
    }
    assert_eq!(job("Test=1277,1440K,KEY").2.unwrap(), KEY);
    for line in [
        "PRP=,1,2,1277,-1,70,0",
        "PRP=1,2,1277,-1,70",
        "PRP=1,2,1277,-1,70,0,3",
        "PRP=N/A,1277,70,0",
        "PRP=1,2,1277,–1",
        "PRP=1,2,1277,\u{2011}1,70,0#mine",
        "B1=9; PRP=1,2,1277,−1,,,,",
    ] {
        assert_eq!(job(line), (1277, prp(1, &[]), None), "{line}");
    }
    for line in ["PRP=1,2,37,-1,'223'", "PRP=1,2,37,-1,„223“", r#""PRP=37,""223""""#] {
        assert_eq!(job(line), (37, prp(5, &["223"]), None), "{line}");
    }
}

#[test]
fn p_minus_1_is_read_from_its_own_lines_and_from_those_of_tests() {
    let wish = |line: &str| match parse_whole(line).unwrap().unwrap().task {
        Task::Pm1 { wish: Wish { b1, b2, factored, saved }, .. } => Some((b1, b2, factored, saved)),
        _ => None,
    };
    for (line, wanted) in [
        ("Pfactor=N/A,1,2,37,-1,77.5,2,\"223\"", (None, None, Some(77.5), Some(2.0))),
        ("Pfactor=37,70,0", (None, None, Some(70.0), Some(1.3))),
        ("B2=900;PFactor=37", (None, Some(900), None, None)),
        ("Pminus1=1,2,37,-1,1e3,0,70,5000", (Some(1000), None, Some(70.0), None)),
        ("B1=7;Pminus1=1,2,37,-1,100,1", (Some(100), Some(100), None, None)),
        ("B1=9,B2=99;PRP=1,2,37,-1,70,1.3", (Some(9), Some(99), Some(70.0), Some(1.3))),
        ("DoubleCheck=37,70,0", (None, None, Some(70.0), Some(1.0))),
    ] {
        assert_eq!(wish(line), Some(wanted), "{line}");
    }
    for (line, done) in [
        ("Test=0,37,0,0 # 0,0", "Test=0,37,0,1 # 0,0"),
        (
            "B1=9,B2=99;PRP = 1,2,37,-1, 1, 1.3 ,3,5,\"223\"",
            "B1=9,B2=99;PRP = 1,2,37,-1, 1, 0 ,3,5,\"223\"",
        ),
        ("Test＝３７，70，０", "Test=37,70,1"),
    ] {
        assert_eq!(with_pm1_done(line).unwrap(), done);
        assert_eq!(wish(done), None);
    }
}

#[test]
fn a_line_in_another_encoding_gets_that_reason_once() {
    let wide = |text: &str| text.encode_utf16().flat_map(u16::to_le_bytes).collect::<Vec<_>>();
    for (first, added) in [
        (b"Test=11\r\n".to_vec(), wide("Test=13\r\n")),
        (b"Test=11\n".to_vec(), wide("\u{feff}Test=13\r\n")),
        (b"Test=11\n".to_vec(), b"PRP=1,2,13,\x961\n".to_vec()),
        (wide("\u{feff}Test=11\r\n"), b"Test=13\n".to_vec()),
        (wide("\u{feff}Test=11\r\n"), b"Test=13\r\n".to_vec()),
    ] {
        let text = crate::gimps::text::Text::new([first, added].concat());
        let read: Vec<_> = text.lines().filter_map(|l| parse(&l.text).transpose()).collect();
        assert!(matches!(&read[..], [Ok(_), Err(why)] if why.contains("encoding")), "{read:?}");
    }
}

#[test]
fn no_other_job_is_put_in_the_place_of_one_we_cannot_run() {
    for (line, reason) in [
        ("Test=9975", "divisible by 3"),
        ("Test=136,279,841", "without commas"),
        ("Test=2,003", "without commas"),
        ("PRP=136,279,841", "without commas"),
        ("PRP=1,2,37", "does not have the fields"),
        ("Test=1277,9973", "\"9973\" has no place"),
        ("PRP=1277,9973", "\"9973\" has no place"),
        ("Test=1277;9973", "not a whole number"),
        ("Test=1277,70,1;Test=9973", "not a number"),
        ("Test=1277 Test=9973", "not a whole number"),
        ("Test=N/A,N/A,71,1", "exponent is missing"),
        ("Test=86M,71,1", "exponent is missing"),
        ("Test=1440K", "does not have the fields"),
        ("Test=3,2,1277,1", "not a Mersenne number"),
        ("PRP=1,2,29,-1,233,1103", "233 must be in quotes"),
        ("Тest=37", "the character 'Т'"),
        ("Test=2147483659", "1200000000"),
        ("Test=0123456789ABCDEF0123456789ABCDE,37", "not 32 hex digits"),
        ("Test=37,\"223\"", "only PRP"),
        ("PRP=N/A,3,2,37,1", "3*2^37+1 is not a Mersenne number"),
        ("PRP=1,2,37,-1,99,0,5,1", "base 5"),
        ("PRP=1,2,37,-1,99,0,3,6", "type 6"),
        ("PRP=1,2,37,-1,99,0,3,1,\"223\"", "type 5 only"),
        ("PRP=1,2,37,-1,223", "223 must be in quotes"),
        ("PRP=1,2,37,-1,\"227\"", "no proper divisor"),
        ("PRP=1,2,37,-1,\"223,223\"", "no proper divisor"),
        ("PRP=1,2,11,-1,\"23,89\"", "no proper divisor"),
        ("PRP=1,2,37,-1,\"223", "pair of quotes"),
        ("Pminus1=1,2,37,-1,1000", "does not have the fields"),
        ("Pminus1=1,2,37,-1,10.5,100", "B1 \"10.5\" is not"),
        ("B1=9,B3=4;Pfactor=37", "not B1=n or B2=n"),
        ("Pfactor=1,2,37,-1,50000,90000", "has no place"),
        ("Factor=37,75,76", "trial factoring"),
        ("Cert=1,2,37,-1,0", "squarings"),
        ("77936867", "no kind of work"),
        ("Tset=37", "\"Tset\" is not"),
    ] {
        let error = parse(line).unwrap_err();
        assert!(error.contains(reason), "{line}: {error}");
    }
}
